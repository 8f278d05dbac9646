/** Turns a catalog's refusal into an error. Its own message is never passed on, since it may repeat a token or a signature. */
import { z } from 'zod';
import { S3FileError, SQLSTATE } from '../../../errors.js';
import { type Answer, jsonOf } from './http.js';

/** What a request was about, and the error if the catalog has no such thing. */
export interface Subject {
  label: string;
  missing: string;
  hint?: string;
}

const errorAnswer = z.object({ error: z.object({ type: z.string().regex(/^[A-Za-z]{1,60}(Exception|Error)$/) }) });

/** The specification gives 419 to a token that has expired. */
export const isUnauthorised = ({ status }: Answer): boolean => status === 401 || status === 419;

export function refusalOf(answer: Answer, service: string, { label, missing, hint }: Subject): S3FileError {
  const { status } = answer;
  const type = errorAnswer.safeParse(jsonOf(answer)).data?.error.type;
  const detail = `It answered ${status}${type ? ` ${type}` : ''}.`;
  const error = (sqlstate: string, message: string, remedy?: string): S3FileError =>
    new S3FileError(sqlstate, `${service} ${message}`, { detail, hint: remedy });

  if (isUnauthorised(answer)) {
    const remedy = "Check the user mapping's token, or its client_id and client_secret. For AWS, check signing_name.";
    return error(SQLSTATE.invalidAuthorization, 'refused the credentials', remedy);
  }
  if (status === 403) {
    const remedy = 'Check the user mapping, and what the catalog grants to it.';
    return error(SQLSTATE.insufficientPrivilege, `denied access to ${label}`, remedy);
  }
  if (status === 404) return error(missing, `does not have ${label}`, hint);
  if (status >= 300 && status < 400) {
    const remedy = "Redirects are not followed. Set the server's option catalog to the URL that it leads to.";
    return error(SQLSTATE.ioError, 'answered with a redirect', remedy);
  }
  return error(SQLSTATE.ioError, `failed to serve ${label}`, status === 400 ? hint : undefined);
}
