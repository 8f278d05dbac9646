/** AWS's access logs and flow logs. Each is a format, and all share one reader. */
import { FILE_ARGUMENTS, type FormatDeclaration, TEXT_ARGUMENTS } from '../declaration.js';
import {
  APPLICATION_BALANCER,
  APPLICATION_CONNECTIONS,
  CLASSIC_BALANCER,
  columnsOf,
  type FixedLog,
  NETWORK_BALANCER,
  S3_ACCESS,
} from './fields.js';
import { CLOUDFRONT_LOG, FLOW_LOG, type HeadedLog } from './headers.js';

type Particulars = Omit<FormatDeclaration, 'extensions' | 'arguments' | 'load'>;

function declare(log: FixedLog | HeadedLog, particulars: Particulars): FormatDeclaration {
  const columns = 'fields' in log ? columnsOf(log.fields).map(({ name, type }) => `${name} ${type}`) : undefined;
  return {
    ...particulars,
    extensions: [],
    arguments: { '0.2.0': [...TEXT_ARGUMENTS, ...FILE_ARGUMENTS] },
    presets: columns && { columns: columns.join(', ') },
    load: async () => (await import('./index.js')).logFormat(particulars, log),
  };
}

const MOMENT = String.raw`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z?`;
const ADDRESS = String.raw`[\da-f.:[\]]+`;

function startsWith(pattern: string): (text: string) => boolean {
  const start = new RegExp(`^${pattern}`);
  return (text) => start.test(text);
}

/** Fields such as `bytes` or `c-ip` could head any table, so a telling field or AWS's name for the file is needed too. */
function headedBy(log: HeadedLog, telling: RegExp, name: RegExp): FormatDeclaration['recognises'] {
  return (text, key) => {
    const header = log.headerIn(text);
    return header !== undefined && (telling.test(header) || name.test(key));
  };
}

/** All kinds of load balancer write to one folder. Only a file's name tells which wrote it. */
const BALANCER_FILE = /(?:^|\/)(?:([a-z_]+)[._])?\d{12}_elasticloadbalancing_[a-z\d-]+_(app\.|net\.)?[^/]*$/;

/** `kind` is the name's prefix, or else that of the balancer's id. A Classic Load Balancer's files have neither. */
const balancer = (kind: string): Pick<FormatDeclaration, 'awsService' | 'isCompanion'> => ({
  awsService: 'elasticloadbalancing',
  isCompanion(key) {
    const [isLog, prefix, idPrefix = ''] = BALANCER_FILE.exec(key) ?? [];
    return isLog ? (prefix ?? idPrefix) !== kind : /(^|\/)ELB\w+LogTestFile$/.test(key);
  },
});

export const AWS_LOGS: FormatDeclaration[] = [
  declare(S3_ACCESS, {
    name: 's3_access_log',
    label: 'an S3 server access log',
    recognises: startsWith(String.raw`[\da-f]{64} \S+ \[\d\d/\w{3}/\d{4}(:\d\d){3} [+-]\d{4}\] `),
  }),
  declare(APPLICATION_BALANCER, {
    name: 'alb_log',
    label: 'an ALB access log',
    recognises: startsWith(String.raw`[a-z\d]+ ${MOMENT} app/\S+ ${ADDRESS} `),
    ...balancer('app.'),
  }),
  declare(APPLICATION_CONNECTIONS, {
    name: 'alb_connection_log',
    label: 'an ALB connection log',
    recognises: startsWith(String.raw`${MOMENT} ${ADDRESS} \d+ \d+ (-|TLS\S+) \S+ (-|[\d.]+) ["-]`),
    ...balancer('conn_log'),
  }),
  declare(NETWORK_BALANCER, {
    name: 'nlb_log',
    label: "a Network Load Balancer's access log",
    recognises: startsWith(String.raw`tls \d\.\d ${MOMENT} net/\S+ `),
    ...balancer('net.'),
  }),
  declare(CLASSIC_BALANCER, {
    name: 'clb_log',
    label: "a Classic Load Balancer's access log",
    recognises: startsWith(String.raw`${MOMENT} \S+ ${ADDRESS}:\d+ (-|${ADDRESS}:\d+)( [\d.-]+){7} "`),
    ...balancer(''),
  }),
  declare(FLOW_LOG, {
    name: 'vpc_flow_log',
    label: 'a VPC flow log',
    recognises: headedBy(
      FLOW_LOG,
      /\b(interface-id|log-status|srcaddr dstaddr|pkt-srcaddr)\b/,
      /\d{12}_vpcflowlogs_[^/]*$/,
    ),
    awsService: 'vpcflowlogs',
  }),
  declare(CLOUDFRONT_LOG, {
    name: 'cloudfront_log',
    label: 'a CloudFront standard log',
    recognises: headedBy(
      CLOUDFRONT_LOG,
      /\sx-edge-(location|request-id|result-type)\b/,
      /(^|\/)E[A-Z\d]+\.\d{4}(-\d\d){3}\.[^/]*$/,
    ),
  }),
];
