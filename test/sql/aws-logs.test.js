import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import {
  ALB_REST,
  albEntry,
  CLOUDFRONT_LOG,
  CONNECTION_ENTRY,
  clbEntry,
  FLOW_LOG,
  lines,
  NLB_ENTRY,
  s3Entry,
} from '../support/aws-logs.js';
import { ownDatabase } from '../support/database.js';
import { cli, fails, put, rows, sharedPostgres, table, value } from '../support/index.js';
import { test } from '../support/test.js';

/** The values that are not NULL, by column. The session's zone is not UTC, so a time that lost its zone would show. */
async function entries(from) {
  await rows("SET timezone = 'Asia/Tokyo'");
  const found = await table(`SELECT * FROM ${from}`);
  const pairs = (row) => row.flatMap((each, at) => (each === null ? [] : [[found.columns[at], each]]));
  return found.rows.map((row) => Object.fromEntries(pairs(row)));
}
const read = async (key, text) => entries(`s3file.read('${await put(`logs/${key}`, text)}')`);

test('read recognises an S3 access log, and gives each field its name and its type', async () => {
  assert.equal(await read('s3/plain', lines(s3Entry())), [
    {
      ...{ bucket_owner: '0f'.repeat(32), bucket: 'b', time: '2024-03-01 07:59:59+09', remote_ip: '192.0.2.1' },
      ...{ request_id: 'ID', operation: 'REST.GET.OBJECT', key: 'k%2520', request_uri: 'GET /b/k HTTP/1.1' },
      ...{ http_status: '200', bytes_sent: '10', object_size: '5000000000', total_time: '7', user_agent: 'curl' },
      ...{ version_id: 'v1', host_id: 'host', signature_version: 'SigV4', cipher_suite: 'AES' },
      ...{ authentication_type: 'AuthHeader', host_header: 'b.example', tls_version: 'TLSv1.3' },
      ...{ acl_required: 'Yes', source_region: 'eu-west-1' },
    },
  ]);
});

test('stray quotes in a request, a referer or a user agent shift no column', async () => {
  const texts = ['a"', '"a"', 'a" b', 'a "b" c', '10" x "y', 'a\\', '[a] "', 'a" - - "b'];
  const cases = texts.flatMap((text) => [
    [text, 'r', 'u'],
    ['q', text, 'u'],
    ['q', 'r', text],
    [text, text, text],
  ]);
  const log = cases.map(([uri, referer, agent]) => s3Entry({ uri, referer: `"${referer}"`, agent }));
  const path = await put('logs/s3/quotes', lines(...log, s3Entry({ uri: 'q', referer: '-', agent: '' })));
  assert.equal(
    await rows(
      `SELECT request_uri, referer, user_agent, bytes_sent, version_id, source_region FROM s3file.s3_access_log_load('${path}')`,
    ),
    [...cases, ['q', null, null]].map((own) => [...own, '10', 'v1', 'eu-west-1']),
  );
  const alb = await put('logs/alb/quotes', lines(...texts.map((agent) => albEntry({ agent }))));
  assert.equal(
    await rows(`SELECT user_agent, ssl_cipher, conn_trace_id FROM s3file.alb_log_load('${alb}')`),
    texts.map((text) => [text, 'AES', 'TID_1']),
  );
});

test("read recognises each load balancer's log", async () => {
  const [time, client] = ['2024-06-01 19:00:00.123456+09', { client_ip: '192.0.2.1', client_port: '5000' }];
  assert.equal(await read('alb.log.gz', gzipSync(lines(albEntry({ agent: String.raw`\x22\xC3\xA9\x5C` })))), [
    {
      ...{
        type: 'h2',
        time,
        elb: 'app/a/1',
        ...client,
        request_processing_time: '-1',
        target_processing_time: '1.234',
      },
      ...{ response_processing_time: '0.000', elb_status_code: '200', received_bytes: '1', sent_bytes: '2' },
      ...{
        request: 'GET https://a.example:443/ HTTP/2.0',
        user_agent: '"é\\',
        ssl_cipher: 'AES',
        ssl_protocol: 'TLSv1.3',
      },
      ...{ target_group_arn: 'arn:group', trace_id: 'Root=1', domain_name: 'a.example', matched_rule_priority: '0' },
      ...{ request_creation_time: '2024-06-01 19:00:00.08+09', actions_executed: 'waf,forward' },
      ...{ target_port_list: '10.0.0.1:80 10.0.0.2:80', target_status_code_list: '502 200' },
      ...{ conn_trace_id: 'TID_1', ip_address: '198.51.100.1' },
    },
  ]);
  assert.equal(await read('clb.log', lines(clbEntry({ agent: 'a\n  b\n' }))), [
    {
      ...{
        time,
        elb: 'old',
        ...client,
        backend_ip: '10.0.0.1',
        backend_port: '80',
        request_processing_time: '0.000041',
      },
      ...{ backend_processing_time: '0.5', response_processing_time: '0.1', elb_status_code: '200' },
      ...{
        backend_status_code: '200',
        received_bytes: '0',
        sent_bytes: '8',
        request: 'GET http://a.example:80/ HTTP/1.1',
      },
      ...{ user_agent: 'a\n  b\n', ssl_cipher: 'AES', ssl_protocol: 'TLSv1.2' },
    },
  ]);
  assert.equal(await read('nlb.log', lines(NLB_ENTRY)), [
    {
      ...{ type: 'tls', version: '2.0', time: '2024-06-01 19:00:09+09', elb: 'net/n/1', listener: 'l1', ...client },
      ...{ destination_ip: '10.0.0.1', destination_port: '443', connection_time: '15', tls_handshake_time: '2' },
      ...{ received_bytes: '64', sent_bytes: '512', chosen_cert_arn: 'arn:cert', tls_cipher: 'AES' },
      ...{ tls_protocol_version: 'tlsv12', domain_name: 'n.example', alpn_fe_protocol: 'h2', alpn_be_protocol: 'h2' },
      ...{ alpn_client_preference_list: '"h2","http/1.1"', tls_connection_creation_time: '2024-06-01 19:00:07+09' },
    },
  ]);
  assert.equal(await read('connections.log', lines(CONNECTION_ENTRY)), [
    {
      ...{ timestamp: '2024-06-01 19:00:00.07+09', ...client, listener_port: '443', tls_protocol: 'TLSv1.3' },
      ...{ tls_cipher: 'AES', tls_handshake_latency: '0.004', leaf_client_cert_subject: 'CN=a b,O=c' },
      ...{ leaf_client_cert_validity: 'NotBefore=x;NotAfter=y', leaf_client_cert_serial_number: '0A' },
      ...{ tls_verify_status: 'Success', conn_trace_id: 'TID_1' },
    },
  ]);
});

test('older and newer lines, and IPv6 clients, may lie in one file', async () => {
  const log = lines(
    albEntry({ rest: '', client: '2001:db8::1:80' }),
    albEntry({ rest: ' "Root=1"', client: '[2001:db8::1]:81' }),
    albEntry({ rest: `${ALB_REST} "a new field" another` }),
  );
  assert.equal(
    await rows(
      `SELECT client_ip, client_port, trace_id, elb_error_code FROM s3file.alb_log_load('${await put('logs/ages', log)}')`,
    ),
    [
      ['2001:db8::1', '80', null, null],
      ['2001:db8::1', '81', 'Root=1', null],
      ['192.0.2.1', '5000', 'Root=1', null],
    ],
  );
});

test("a flow log's header names its fields, which may differ from file to file", async () => {
  assert.equal(await read('flows/1.log.gz', gzipSync(FLOW_LOG + FLOW_LOG.split('\n')[0])), [
    {
      ...{
        version: '2',
        account_id: '011122223333',
        interface_id: 'eni-1',
        srcaddr: '10.0.0.1',
        dstaddr: '2001:db8::1',
      },
      ...{ srcport: '41000', dstport: '22', protocol: '6', packets: '3', bytes: '5000000000' },
      ...{ start: '2024-03-01 08:59:59+09', end: '2024-03-01 09:00:00+09', action: 'ACCEPT', log_status: 'OK' },
    },
    {
      ...{ version: '2', account_id: 'unknown', interface_id: 'eni-2', log_status: 'NODATA' },
      ...{ start: '1970-01-01 09:00:00+09', end: '2024-06-01 19:01:00+09' },
    },
  ]);
  const custom = await put('logs/flows/2.log', lines('bytes brand-new vpc-id start', '7 007 vpc-1 60'));
  assert.equal(await entries(`s3file.vpc_flow_log_load('${custom}')`), [
    { bytes: '7', brand_new: '007', vpc_id: 'vpc-1', start: '1970-01-01 09:01:00+09' },
  ]);
  const both = (columns) =>
    `SELECT * FROM s3file.vpc_flow_log_load('s3://mybucket/logs/flows/', columns => '${columns}')`;
  assert.equal(await rows(both('start bigint, "vpc-id" text')), [
    ['1709251199', null],
    ['0', null],
    ['60', 'vpc-1'],
  ]);
  await fails(both('vpc text'), '42703', 'has no column "vpc"');
});

test("CloudFront's date and time make a timestamp, and only its own escapes are undone", async () => {
  const same = { date: '2024-06-01', x_edge_location: 'DUB2' };
  assert.equal(await read('cloudfront.gz', gzipSync(CLOUDFRONT_LOG)), [
    {
      ...{ ...same, timestamp: '2024-06-02 08:00:05+09', time: '23:00:05', sc_status: '0' },
      ...{ cs_user_agent: 'a "b" é', cs_uri_query: 'q=a%20b%26c', time_taken: '0.001' },
    },
    {
      ...same,
      timestamp: '2024-06-02 08:00:06+09',
      time: '23:00:06',
      sc_status: '200',
      cs_user_agent: 'a%20%FF%',
      time_taken: '1.250',
    },
  ]);
  assert.equal(await read('cloudfront-2', lines('#Fields: timestamp(ms)\tx-edge-location', '1717236000123\tDUB2')), [
    { timestamp_ms: '2024-06-01 19:00:00.123+09', x_edge_location: 'DUB2' },
  ]);
});

test('a line that is cut off, or a file of another kind, is an error that says so', async () => {
  const cut = albEntry().slice(0, albEntry().indexOf('curl'));
  const path = await put('logs/cut.log', lines(albEntry(), cut, albEntry()));
  await fails(`SELECT count(*) FROM s3file.alb_log_load('${path}')`, '22P04', 'line 2', 'does not have the fields');
  assert.equal(await rows(`SELECT bad FROM s3file.alb_log_load('${path}', invalid_row_column => 'bad')`), [
    [null],
    [cut],
    [null],
  ]);
  await fails(`SELECT count(*) FROM s3file.nlb_log_load('${path}')`, '22P04', 'alb_log_load');
  await fails(
    `SELECT count(*) FROM s3file.nlb_log_load('${await put('logs/v2', '{"type":"tls"}\n')}')`,
    '22P04',
    'json_load',
  );
  const joined = await put('logs/cr.log', `${NLB_ENTRY}\r${NLB_ENTRY}\r`);
  await fails(`SELECT count(*) FROM s3file.nlb_log_load('${joined}')`, '22P04', 'carriage return');
  const headless = await put('logs/headless.log', FLOW_LOG.slice(FLOW_LOG.indexOf('\n') + 1));
  await fails(`SELECT * FROM s3file.vpc_flow_log_load('${headless}')`, '22P04', 'header line');
  const shifted = await put('logs/shifted.log', lines('vpc-id bytes', 'a 1 2'));
  await fails(`SELECT * FROM s3file.vpc_flow_log_load('${shifted}')`, '22P04', 'line 2');
});

test('the other loaders read a log as before, and so does read when an argument asks for one', async () => {
  const path = await put('logs/before.log', lines(albEntry()));
  assert.is(await value(`SELECT line FROM s3file.txt_load('${path}')`), albEntry());
  assert.is(await value(`SELECT column_3 FROM s3file.read('${path}', delimiter => ' ', header => false)`), 'app/a/1');
});

test("a balancer's folder works in read, a foreign table, ingest and load, without the files beside its logs", async () => {
  const database = await ownDatabase();
  const root = 's3://mybucket/logs/delivered/';
  const account = 'logs/delivered/AWSLogs/111122223333';
  const name = (prefix, id) =>
    `${account}/elasticloadbalancing/eu-west-1/2024/06/01/${prefix}111122223333_elasticloadbalancing_eu-west-1_${id}_1.log.gz`;
  await put(`${account}/ELBAccessLogTestFile`, 'Enable AccessLog for ELB');
  await put(name('', 'app.a.1'), gzipSync(lines(albEntry(), albEntry())));
  const summary = (from) => database.rows(`SELECT day, sum(sent_bytes) FROM ${from} GROUP BY 1`);
  const expected = [['2024-06-01', '4']];
  assert.equal(await summary(`s3file.read('${root}')`), expected);
  await database.query(`CREATE SERVER logs FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/');
    CREATE FOREIGN TABLE told (day date, sent_bytes int) SERVER logs OPTIONS (path '${root}', format 'auto');
    CREATE TABLE told_apart AS SELECT * FROM s3file.read('${root}') LIMIT 0`);
  assert.equal(await summary('(TABLE told INTERSECT ALL TABLE told) twice'), expected);
  await database.rows(`SELECT * FROM s3file.ingest('told_apart', '${root}', format => 'auto')`);
  assert.equal(await summary('told_apart'), expected);

  await put(name('conn_log.', 'app.a.1'), gzipSync(lines(CONNECTION_ENTRY)));
  await put(name('', 'net.n.1'), gzipSync(lines(NLB_ENTRY)));
  await put(name('', 'old'), gzipSync(lines(clbEntry())));
  await fails(`SELECT * FROM s3file.read('${root}')`, '22023', 'several kinds');
  assert.equal(await summary(`s3file.alb_log_load('${root}')`), expected);
  for (const format of ['nlb_log', 'clb_log', 'alb_connection_log'])
    assert.is(await value(`SELECT count(*) FROM s3file.read('${root}', format => '${format}')`), '1');
  await database.rows(`CREATE FOREIGN TABLE named () SERVER logs OPTIONS (path '${root}', format 'alb_log')`);
  assert.equal(await summary('named'), expected);
  const env = { ...(await sharedPostgres()).env, PGDATABASE: database.database };
  const { status, stderr } = await cli(['load', root, '--into', 'loaded', '--create', '--format', 'alb_log'], { env });
  assert.is(status, 0, stderr);
  assert.equal(await summary('loaded'), expected);
  await database.close();
});

test("a folder may mix flow logs of any fields, and each row has its folder's region", async () => {
  const name = (id) => `111122223333_vpcflowlogs_eu-west-1_fl-${id}_20240601T1000Z_a.log`;
  const folder = 'logs/mixed/AWSLogs/111122223333/vpcflowlogs/eu-west-1/2024/06/01/';
  const custom = lines('region vpc-id bytes', 'eu-west-1 vpc-1 7');
  await put(folder + name(1), custom);
  await put(folder + name(2), FLOW_LOG);
  const summary = (path) =>
    rows(`SELECT sum(bytes), count(vpc_id) FROM s3file.read('${path}') WHERE region = 'eu-west-1'`);
  assert.equal(await summary('s3://mybucket/logs/mixed/'), [['5000000007', '1']]);
  assert.equal(await summary(await put(`logs/copied/${name(1)}`, custom)), [['7', '1']]);
});

test("read knows a CloudFront log of any fields by its file's name", async () => {
  const log = lines('#Version:1.0', '#Fields: c-ip sc-status', '192.0.2.1\t200');
  assert.equal(await read('E1A2B3.2024-06-01-10.abcd', log), [{ c_ip: '192.0.2.1', sc_status: '200' }]);
  assert.is((await read('iis.log', log)).length, 3);
});

test.run();
