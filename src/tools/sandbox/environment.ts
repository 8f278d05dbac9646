import { writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { delimiter, join } from 'node:path';
import { S3FILE, scriptFor } from '../install/launcher.js';
import type { Installation } from '../install/pg-config.js';
import type { Credentials } from './s3/signature.js';
import type { Workspace } from './workspace.js';

type Environment = NodeJS.ProcessEnv;

function without(env: Environment, pattern: RegExp): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !pattern.test(name)));
}

/** Points `env` at an S3 service, keeping its credentials. */
export function withEndpoint(env: Environment, endpoint: string): Environment {
  const region = env.AWS_DEFAULT_REGION ?? (env.AWS_PROFILE ? undefined : 'us-east-1');
  return {
    ...(region && { AWS_REGION: region, AWS_DEFAULT_REGION: env.AWS_REGION ?? region }),
    AWS_EC2_METADATA_DISABLED: 'true',
    ...without(env, /^AWS_IGNORE_CONFIGURED_ENDPOINT_URLS$/),
    AWS_ENDPOINT_URL: endpoint,
    ...(env.AWS_ENDPOINT_URL_S3 && { AWS_ENDPOINT_URL_S3: endpoint }),
    S3FILE_PATH_STYLE: 'true',
  };
}

/** s3file never sends loopback traffic to a proxy, but curl and the AWS command line do unless told. */
function loopbackExempt(env: Environment): Environment {
  const exempt = env.no_proxy ?? env.NO_PROXY;
  if (!Object.keys(env).some((name) => /^(http|all)_proxy$/i.test(name)) || exempt === '*') return {};
  const list = exempt ? `${exempt},127.0.0.1` : '127.0.0.1';
  return { no_proxy: list, NO_PROXY: list };
}

/** Points `env` at our own S3 server, with none of the caller's AWS settings. */
export function withLocalStore(env: Environment, endpoint: string, credentials: Credentials): Environment {
  const local = {
    ...loopbackExempt(env),
    // Other users can read a process's arguments, but not its environment.
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
  return withEndpoint({ ...without(env, /^AWS_/), ...local }, endpoint);
}

/** Drops the settings that could send a client to another server, or make it refuse this one. */
export function withPostgres(env: Environment, postgres: Environment): Environment {
  const elsewhere = /^PG(HOSTADDR|SERVICE|PASS|SSL|REQUIRE|GSS|CHANNELBINDING|TARGETSESSIONATTRS|CLUSTER|DATA$)/;
  return { ...without(env, elsewhere), ...postgres };
}

/** Puts this `s3file`, and the psql that matches the server, first on PATH. */
export function withPrograms(env: Environment, workspace: Workspace, { bindir }: Installation): Environment {
  const folder = workspace.folder('bin');
  writeFileSync(join(folder, 's3file'), scriptFor(S3FILE), { mode: 0o700 });
  return { ...env, PATH: [folder, bindir, env.PATH].filter(Boolean).join(delimiter) };
}
