/** The fields of a record, as CloudTrail's user guide lists them. A column has its field's name in lower case. */
export const COLUMNS = `
  eventTime timestamptz, eventVersion text, userIdentity jsonb, eventSource text, eventName text, awsRegion text,
  sourceIPAddress text, userAgent text, errorCode text, errorMessage text, requestParameters jsonb,
  responseElements jsonb, additionalEventData jsonb, requestID text, eventID text, eventType text, apiVersion text,
  managementEvent boolean, readOnly boolean, resources jsonb, recipientAccountId text, serviceEventDetails jsonb,
  sharedEventID text, vpcEndpointId text, vpcEndpointAccountId text, eventCategory text, addendum jsonb,
  sessionCredentialFromConsole boolean, edgeDeviceDetails jsonb, tlsDetails jsonb, eventContext jsonb,
  insightDetails jsonb`;

export const FIELDS = COLUMNS.match(/\w+(?= )/g) ?? [];
