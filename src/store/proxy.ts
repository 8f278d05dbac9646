/** Which proxy, if any, the environment names for an address. */
import { BlockList, isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { badArgument } from '../errors.js';
import type { Address } from './connection.js';

export interface HttpProxy {
  /** The environment variable, which is all that an error may say of the proxy: its value can hold a password. */
  variable: string;
  origin: string;
  /** The value of Proxy-Authorization. */
  authorization?: string;
}

/** Loopback, and the link-local and private addresses of instance and container metadata. */
const NEVER_PROXIED = ['localhost', '127.0.0.0/8', '::1', '169.254.0.0/16', 'fd00:ec2::/32'];

const unbracketed = (host: string): string => host.replace(/^\[|\]$/g, '');

/** As in curl and the AWS command line, the lower-case name wins. */
const nameInUse = (name: string, env: NodeJS.ProcessEnv): string => (name in env ? name : name.toUpperCase());

function inNetwork(host: string, network: string): boolean {
  const version = isIP(host);
  const width = version === 4 ? 32 : 128;
  const [base = '', bits = `${width}`] = network.split('/');
  if (isIP(base) !== version || !/^\d+$/.test(bits) || Number(bits) > width) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  list.addSubnet(base, Number(bits), family);
  return list.check(host, family);
}

/** An entry of NO_PROXY is `*`, a domain with those below it, an address or a CIDR block, perhaps with a port. */
function covers(entry: string, host: string, port: number): boolean {
  if (entry === '*') return true;
  const [, name = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (Number(onlyPort) !== port) return false;
  return isIP(host) ? inNetwork(host, unbracketed(name)) : `.${host}`.endsWith(`.${name.replace(/^\*?\./, '')}`);
}

function parseProxy(variable: string, value: string): HttpProxy {
  const text = value.includes('://') ? value : `http://${value}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // An @ after the host means that a / ? or # in the password has cut the URL short.
  if (!url || !/^https?:$/.test(url.protocol) || `${url.pathname}${url.search}${url.hash}`.includes('@')) {
    const hint = 'Write it like http://user:password@proxy.example:3128, with the password percent-encoded.';
    throw badArgument(`${variable} is not the URL of an HTTP proxy`, hint);
  }
  const login = Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString('base64');
  return { variable, origin: url.origin, authorization: url.username || url.password ? `Basic ${login}` : undefined };
}

export function proxyFor({ protocol, hostname, port }: Address, env = process.env): HttpProxy | undefined {
  const isSecure = protocol === 'https:';
  const variable = nameInUse(isSecure ? 'https_proxy' : 'http_proxy', env);
  const value = env[variable]?.trim();
  if (!value) return undefined;
  const exempt = env[nameInUse('no_proxy', env)]?.toLowerCase().match(/[^,\s]+/g) ?? [];
  const host = unbracketed(hostname).toLowerCase();
  const isDirect = [...NEVER_PROXIED, ...exempt].some((entry) => covers(entry, host, port ?? (isSecure ? 443 : 80)));
  return isDirect ? undefined : parseProxy(variable, value);
}
