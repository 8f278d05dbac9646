/** The words that give away a line which is not a row. docs/detection.md has examples of each list. */

const anyOf = (words: string): string => `(?:${words.trim().split(/\s+/).join('|').replaceAll('_', '[ _-]?')})`;

/** Tests for a cell that is this and nothing else, apart from case and the marks around it. */
function cellThatIs(pattern: string): (cell: string) => boolean {
  const whole = new RegExp(`^[\\s*=-]*${pattern}[\\s*=:.-]*$`, 'iu');
  return (cell) => cell.length < 100 && whole.test(cell);
}

const TOTALS = `
  total totals grand_total grand_totals overall_total overall_totals report_total report_totals sum sum_total
  summe gesamt gesamtsumme gesamtergebnis insgesamt
  totaux total_général somme totale totale_complessivo totales total_general total_geral suma soma totaal eindtotaal
  totalt summa i_alt yhteensä razem ogółem celkem összesen toplam итого всего 合计 总计 合計 總計 総計 합계`;
const SUBTOTALS = 'sub_total sub_totals zwischensumme sous_total subtotaal 小计 小計';
const TOTAL = anyOf(TOTALS);
const SUBTOTAL = anyOf(SUBTOTALS);
const ANY_TOTAL = `(?:${TOTAL}|${SUBTOTAL})`;

export const isTotalWord = cellThatIs(TOTAL);
export const isSubtotalWord = cellThatIs(SUBTOTAL);

/** Tests for a label such as `Total sales` or `All regions`. It also holds for `Total Recall`. */
export const suggestsTotal = cellThatIs(`(?:(?:${ANY_TOTAL}|all|overall)(?:[ :(].*)?|.* ${ANY_TOTAL})`);

const TOTAL_ANYWHERE = new RegExp(`${ANY_TOTAL}|all`, 'iu');

/** A quick test of a whole line, which holds wherever one of the three above holds for a cell. */
export const mentionsTotal = (line: string): boolean => TOTAL_ANYWHERE.test(line);

/** Every way in which a cell that suggests a total can begin or end, apart from the case of ASCII letters. */
export const TOTAL_SPELLINGS = `${TOTALS} ${SUBTOTALS} all overall`
  .trim()
  .split(/\s+/)
  .flatMap((word) => ['', ' ', '_', '-'].map((joint) => word.replace('_', joint)))
  .flatMap((word) => [word, word.toUpperCase(), word.replace(/^./, (first) => first.toUpperCase())]);

export const isBalanceWord = cellThatIs(
  `${anyOf(`
    (?:(?:closing|ending|end|final|opening|current|available|account)_)?balance (?:end|schluss|anfangs|eind)?saldo
    kontostand (?:nouveau_)?solde`)}(?: (?:as|at|on|am|au|per|final|carried|brought)\\b.*)?`,
);

export const isClosingBalance = (cell: string): boolean =>
  isBalanceWord(cell) && /^\W*(clos|end|final|schluss)/i.test(cell);

export const isSummaryWord = cellThatIs(
  anyOf('average avg mean median min(?:imum)? max(?:imum)? (?:row_|record_)?count rows records trailer footer'),
);

/** What a program prints after the last row: words, a count of rows, a ruled line, or DOS's end-of-file byte. */
export const isEndMarker = (cell: string): boolean =>
  cell.length < 200 &&
  /^(\W*(eof|end|end of (the )?(report|file|data|export|list|statement|table)|\d+ (rows?|records?|row\(s\))( (affected|selected|returned))?)\W*|[-=_*]{3,}|\cZ)$/i.test(
    cell.trim(),
  );

export const beginsNote = (cell: string): boolean =>
  /^\s*((data )?(sources?|notes?|quelle|fuente|fonte)\s?:|©|copyright (\(c\)|©|\d{4}))/i.test(cell);

/** Units of measurement. Their case matters. */
const UNIT = anyOf(`
  [kcdmµμun]?m [kmµμun]?g [mµμun]?s [mµμudh]?[lL] [kMmµμu]?[VAW] [kMGT]?Wh [kMG]?Hz [hkM]?Pa [kM]?[NJ] Nm [mµμu]?mol
  [mµμu]S [kMGT]i?B [kKMG]?bps m?bar K °[CF]? º[CF] deg(?:rees?)?(?:_?[CFNE]|_north|_east)? [Cc]elsius rad sec min hrs? h d yr
  (?:second|minute|hour|day|week|month|year|meter|metre|gram|tonne|volt|byte|knot|mile)s percent pct % ‰ pp[mbt] psi atm mmHg
  dBm? rpm bpm mph kph kts? ft in mi lbs? oz gal t ha k?cal lux [Oo]hms? Ω PSU NTU pcs USD EUR GBP CHF JPY CAD AUD \\p{Sc}`);
const POWER = `${UNIT}(?:\\^?-?[123]|[²³]|⁻[¹²³])?`;
const COMPOUND_UNIT = new RegExp(`^(?:1/)?${POWER}(?:[/·*. ]${POWER}){0,3}$`, 'u');

export const withoutBrackets = (cell: string): string => cell.trim().replace(/^[[(](.*)[\])]$/, '$1');
export const isUnit = (cell: string): boolean => cell.length < 40 && COMPOUND_UNIT.test(withoutBrackets(cell));

/** What a row of units has for a column that has none: a dash, the row's own label, or how a date is written. */
export const standsForNoUnit = (cell: string): boolean =>
  /^(|-+|#|units?:?|unitless|none|n\/a|text|utc|(yy|mm|dd|hh)[ymdhst:/. -]{3,})$/i.test(withoutBrackets(cell));

export const isCommonName = cellThatIs(
  anyOf(`
    (?:\\p{L}+\\P{L})?(?:id|name|code) key label title description category type class group item product sku sample gene
    country region state province county city town area place location station site company customer department sector
    variable indicator series date time year month age sex gender size email amount price qty quantity value`),
);
