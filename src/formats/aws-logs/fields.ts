/** The fields of AWS's logs, by the names and in the order that AWS documents. */
import { Derivation, Enclosure } from './abi.js';

/** A column that is made of a field. */
export interface LogColumn {
  name: string;
  type: string;
  derivation: Derivation;
  /** For Derivation.DateAndTime: the position of the field with the time of day. */
  timeField?: number;
}

export interface LogField {
  enclosure: Enclosure;
  columns: LogColumn[];
}

/** A log whose files have no header. */
export interface FixedLog {
  fields: LogField[];
  /** How many fields its oldest version had. */
  required: number;
}

export function field(name: string, type = 'text', derivation = Derivation.AsWritten): LogField {
  return { enclosure: Enclosure.None, columns: [{ name, type, derivation }] };
}

const all = (type: string, names: string): LogField[] => names.split(' ').map((name) => field(name, type));
const time = (name: string): LogField => field(name, 'timestamptz', Derivation.UtcTime);
const freeText = (name: string, derivation = Derivation.HexEscaped): LogField => ({
  ...field(name, 'text', derivation),
  enclosure: Enclosure.FreeText,
});
const quoted = (names: string, type = 'text'): LogField[] =>
  names.split(' ').map((name) => ({ ...field(name, type, Derivation.HexEscaped), enclosure: Enclosure.MayBeQuoted }));

/** What AWS calls `client:port` gives two columns. */
const endpoint = (name: string): LogField => ({
  enclosure: Enclosure.None,
  columns: [
    { name: `${name}_ip`, type: 'inet', derivation: Derivation.Address },
    { name: `${name}_port`, type: 'integer', derivation: Derivation.Port },
  ],
});

export const S3_ACCESS: FixedLog = {
  required: 18,
  fields: [
    ...all('text', 'bucket_owner bucket'),
    { ...field('time', 'timestamptz', Derivation.CommonLogTime), enclosure: Enclosure.Brackets },
    field('remote_ip', 'inet'),
    ...all('text', 'requester request_id operation key'),
    freeText('request_uri', Derivation.AsWritten),
    field('http_status', 'integer'),
    field('error_code'),
    ...all('bigint', 'bytes_sent object_size total_time turn_around_time'),
    freeText('referer', Derivation.AsWritten),
    freeText('user_agent', Derivation.AsWritten),
    ...all('text', 'version_id host_id signature_version cipher_suite authentication_type host_header tls_version'),
    ...all('text', 'access_point_arn acl_required source_region'),
  ],
};

/** The Classic Load Balancer's fields, which the Application Load Balancer has too, with `target` for `backend`. */
const requestFields = (server: string): LogField[] => [
  time('time'),
  field('elb'),
  endpoint('client'),
  endpoint(server),
  ...all('numeric', `request_processing_time ${server}_processing_time response_processing_time`),
  ...all('integer', `elb_status_code ${server}_status_code`),
  ...all('bigint', 'received_bytes sent_bytes'),
  freeText('request'),
  freeText('user_agent'),
  ...all('text', 'ssl_cipher ssl_protocol'),
];

export const CLASSIC_BALANCER: FixedLog = { required: 12, fields: requestFields('backend') };

export const APPLICATION_BALANCER: FixedLog = {
  required: 17,
  fields: [
    field('type'),
    ...requestFields('target'),
    field('target_group_arn'),
    ...quoted('trace_id domain_name chosen_cert_arn'),
    field('matched_rule_priority', 'integer'),
    time('request_creation_time'),
    ...quoted('actions_executed redirect_url error_reason target_port_list target_status_code_list classification'),
    ...quoted('classification_reason conn_trace_id transformed_host transformed_uri request_transform_status'),
    ...quoted('ip_address', 'inet'),
    ...quoted('target_error_code elb_error_code'),
  ],
};

export const APPLICATION_CONNECTIONS: FixedLog = {
  required: 11,
  fields: [
    time('timestamp'),
    field('client_ip', 'inet'),
    ...all('integer', 'client_port listener_port'),
    ...all('text', 'tls_protocol tls_cipher'),
    field('tls_handshake_latency', 'numeric'),
    freeText('leaf_client_cert_subject'),
    ...quoted('leaf_client_cert_validity leaf_client_cert_serial_number tls_verify_status conn_trace_id'),
    ...quoted('tls_keyexchange elb'),
    ...quoted('ip_address', 'inet'),
  ],
};

export const NETWORK_BALANCER: FixedLog = {
  required: 18,
  fields: [
    ...all('text', 'type version'),
    time('time'),
    ...all('text', 'elb listener'),
    endpoint('client'),
    endpoint('destination'),
    ...all('bigint', 'connection_time tls_handshake_time received_bytes sent_bytes'),
    ...all('text', 'incoming_tls_alert chosen_cert_arn chosen_cert_serial tls_cipher tls_protocol_version'),
    ...all('text', 'tls_keyexchange domain_name alpn_fe_protocol alpn_be_protocol alpn_client_preference_list'),
    time('tls_connection_creation_time'),
  ],
};

/** For a log whose files name their fields: the documented ones. Any other field is text. */
export const FLOW_FIELDS: LogField[] = [
  ...all('integer', 'version srcport dstport protocol tcp_flags traffic_path encryption_status'),
  ...all('inet', 'srcaddr dstaddr pkt_srcaddr pkt_dstaddr'),
  ...all('bigint', 'packets bytes'),
  ...all('bigint', 'packets_lost_no_route packets_lost_blackhole packets_lost_mtu_exceeded packets_lost_ttl_expired'),
  ...['start', 'end'].map((name) => field(name, 'timestamptz', Derivation.EpochSeconds)),
  ...all('text', 'account_id interface_id action log_status vpc_id subnet_id instance_id type region az_id'),
  ...all('text', 'sublocation_type sublocation_id pkt_src_aws_service pkt_dst_aws_service flow_direction'),
  ...all('text', 'ecs_cluster_arn ecs_cluster_name ecs_container_instance_arn ecs_container_instance_id'),
  ...all('text', 'ecs_container_id ecs_second_container_id ecs_service_name ecs_task_definition_arn ecs_task_arn'),
  ...all('text', 'ecs_task_id reject_reason resource_id resource_type tgw_id tgw_attachment_id'),
];

const escaped = (names: string): LogField[] =>
  names.split(' ').map((name) => field(name, 'text', Derivation.PercentEscaped));

export const CLOUDFRONT_FIELDS: LogField[] = [
  field('date', 'date'),
  field('time', 'time'),
  field('timestamp', 'timestamptz', Derivation.EpochSeconds),
  field('timestamp_ms', 'timestamptz', Derivation.EpochMilliseconds),
  field('c_ip', 'inet'),
  ...all('integer', 'sc_status c_port fle_encrypted_fields'),
  ...all('bigint', 'sc_bytes cs_bytes sc_content_len sc_range_start sc_range_end asn'),
  ...all('numeric', 'time_taken time_to_first_byte origin_fbl origin_lbl'),
  ...escaped('x_edge_location cs_method cs_host cs_uri_stem cs_referer cs_user_agent cs_uri_query cs_cookie'),
  ...escaped('x_edge_result_type x_edge_request_id x_host_header cs_protocol x_forwarded_for ssl_protocol ssl_cipher'),
  ...escaped('x_edge_response_result_type cs_protocol_version fle_status x_edge_detailed_result_type sc_content_type'),
  ...escaped('c_country cache_behavior_path_pattern'),
];

export const columnsOf = (fields: LogField[]): LogColumn[] => fields.flatMap(({ columns }) => columns);
