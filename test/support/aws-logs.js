/** Entries of AWS's logs and exports, as their documentation describes them. */

export const lines = (...all) => `${all.join('\n')}\n`;

export const s3Entry = ({
  uri = 'GET /b/k HTTP/1.1',
  referer = '"-"',
  agent = 'curl',
  rest = ' host SigV4 AES AuthHeader b.example TLSv1.3 - Yes eu-west-1',
} = {}) =>
  `${'0f'.repeat(32)} b [29/Feb/2024:23:59:59 +0100] 192.0.2.1 - ID REST.GET.OBJECT k%2520 "${uri}" 200 - 10 5000000000 7 - ${referer} "${agent}" v1${rest}`;

export const ALB_REST =
  ' "Root=1" "a.example" "-" 0 2024-06-01T10:00:00.080000Z "waf,forward" "-" "-" "10.0.0.1:80 10.0.0.2:80" "502 200" "-" "-" TID_1 "-" "-" "-" 198.51.100.1 - -';

export const albEntry = ({ client = '192.0.2.1:5000', agent = 'curl', rest = ALB_REST } = {}) =>
  `h2 2024-06-01T10:00:00.123456Z app/a/1 ${client} - -1 1.234 0.000 200 - 1 2 "GET https://a.example:443/ HTTP/2.0" "${agent}" AES TLSv1.3 arn:group${rest}`;

export const clbEntry = ({ agent = 'curl' } = {}) =>
  `2024-06-01T10:00:00.123456Z old 192.0.2.1:5000 10.0.0.1:80 0.000041 0.5 0.1 200 200 0 8 "GET http://a.example:80/ HTTP/1.1" "${agent}" AES TLSv1.2`;

export const NLB_ENTRY =
  'tls 2.0 2024-06-01T10:00:09 net/n/1 l1 192.0.2.1:5000 10.0.0.1:443 15 2 64 512 - arn:cert - AES tlsv12 - n.example h2 h2 "h2","http/1.1" 2024-06-01T10:00:07';

export const CONNECTION_ENTRY =
  '2024-06-01T10:00:00.070000Z 192.0.2.1 5000 443 TLSv1.3 AES 0.004 "CN=a b,O=c" NotBefore=x;NotAfter=y 0A Success TID_1';

export const FLOW_LOG = lines(
  'version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status',
  '2 011122223333 eni-1 10.0.0.1 2001:db8::1 41000 22 6 3 5000000000 1709251199 1709251200 ACCEPT OK',
  '2 unknown eni-2 - - - - - - - 0 1717236060 - NODATA',
);

export const CLOUDFRONT_LOG = lines(
  '#Version: 1.0',
  '#Fields: date time x-edge-location sc-status cs(User-Agent) cs-uri-query time-taken',
  '2024-06-01\t23:00:05\tDUB2\t000\ta%20%22b%22%20%C3%A9\tq=a%2520b%26c\t0.001',
  '2024-06-01\t23:00:06\tDUB2\t200\ta%20%FF%\t-\t1.250\t',
);

export const ITEM = {
  s: { S: 'a "b" é' },
  n: { N: '9007199254740993' },
  exact: { N: '-0.12345678901234567890123456789012345678' },
  b: { B: 'AP8=' },
  yes: { BOOL: true },
  none: { NULL: true },
  m: { M: { S: { L: [{ N: '1E+2' }, { NULL: true }, { M: {} }, { B: 'AA==' }] }, 'a"': { BOOL: false } } },
  ss: { SS: ['x', 'y'] },
  ns: { NS: ['1', '2.5'] },
  bs: { BS: ['AP8='] },
};

export const CHANGES = [
  {
    Metadata: { WriteTimestampMicros: '1717236000000001' },
    Keys: { id: { N: '1' } },
    NewImage: { id: { N: '1' }, s: { SS: ['x'] } },
  },
  { Metadata: { WriteTimestampMicros: { N: '1717236060000000' } }, Keys: { id: { N: '2' } } },
];

export const jsonLines = (records) => lines(...records.map((record) => JSON.stringify(record)));
