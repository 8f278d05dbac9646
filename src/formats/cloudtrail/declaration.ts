import { FILE_ARGUMENTS, type FormatDeclaration, TEXT_ARGUMENTS } from '../declaration.js';
import { json } from '../json/declaration.js';

/** The fields of a record, as CloudTrail's user guide lists them. A column has its field's name in lower case. */
const COLUMNS = `
  eventTime timestamptz, eventVersion text, userIdentity jsonb, eventSource text, eventName text, awsRegion text,
  sourceIPAddress text, userAgent text, errorCode text, errorMessage text, requestParameters jsonb,
  responseElements jsonb, additionalEventData jsonb, requestID text, eventID text, eventType text, apiVersion text,
  managementEvent boolean, readOnly boolean, resources jsonb, recipientAccountId text, serviceEventDetails jsonb,
  sharedEventID text, vpcEndpointId text, vpcEndpointAccountId text, eventCategory text, addendum jsonb,
  sessionCredentialFromConsole boolean, edgeDeviceDetails jsonb, tlsDetails jsonb, eventContext jsonb,
  insightDetails jsonb`;

/** CloudTrail's logs are JSON documents, with a list of records whose fields vary from one event to the next. */
export const cloudtrail: FormatDeclaration = {
  name: 'cloudtrail',
  label: 'a CloudTrail log',
  extensions: [],
  arguments: { '0.2.0': ['additional_columns', 'extra_column', ...TEXT_ARGUMENTS, ...FILE_ARGUMENTS] },
  presets: { records: 'Records', columns: COLUMNS, allow_missing_columns: true },
  awsService: 'CloudTrail',
  isCompanion: (key) => /_CloudTrail-Digest_[^/]*$/.test(key),
  load: json.load,
};
