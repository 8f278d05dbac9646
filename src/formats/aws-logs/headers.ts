/** The logs whose files name their own fields: flow logs and CloudFront's. */
import { Derivation } from './abi.js';
import { CLOUDFRONT_FIELDS, FLOW_FIELDS, field, type LogField } from './fields.js';

export interface HeadedLog {
  delimiter: string;
  documented: LogField[];
  /** The line that names the fields, if the text starts as this log's files do. */
  headerIn(text: string): string | undefined;
  fieldsIn(header: string): LogField[];
}

/** `cs(User-Agent)` gives `cs_user_agent`, which SQL takes without quotes. */
export const columnName = (name: string): string =>
  name
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '_')
    .replace(/^_|_$/g, '');

const documentedAs = (name: string, documented: LogField[]): LogField | undefined =>
  documented.find(({ columns }) => columns[0]?.name === name);

const namesIn = (header: string): string[] => header.trim().split(/\s+/).map(columnName);

export const FLOW_LOG: HeadedLog = {
  delimiter: ' ',
  documented: FLOW_FIELDS,
  headerIn(text) {
    const header = /^[a-z][a-z\d -]*(?=\r?\n|$)/.exec(text)?.[0].trimEnd();
    return header && namesIn(header).some((name) => documentedAs(name, FLOW_FIELDS)) ? header : undefined;
  },
  fieldsIn: (header) => namesIn(header).map((name) => documentedAs(name, FLOW_FIELDS) ?? field(name)),
};

export const CLOUDFRONT_LOG: HeadedLog = {
  delimiter: '\t',
  documented: CLOUDFRONT_FIELDS,
  headerIn: (text) => /^(?:#Version:.*\r?\n)?(#Fields:.*[^ \r\n])/.exec(text)?.[1],
  fieldsIn(header) {
    const names = namesIn(header.slice('#Fields:'.length));
    const timeField = names.includes('timestamp') ? -1 : names.indexOf('time');
    const moment = { name: 'timestamp', type: 'timestamptz', derivation: Derivation.DateAndTime, timeField };
    return names.map((name) => {
      const own = documentedAs(name, CLOUDFRONT_FIELDS) ?? field(name, 'text', Derivation.PercentEscaped);
      return name === 'date' && timeField >= 0 ? { ...own, columns: [moment, ...own.columns] } : own;
    });
  },
};
