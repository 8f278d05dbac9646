CREATE FUNCTION s3file_private.load_support(internal) RETURNS internal
  STRICT LANGUAGE c AS 'MODULE_PATHNAME', 's3file_load_support';

-- Each format has a loader for a literal path, one for any other, and a describing twin, all with the same
-- arguments. These are tested against src/options.ts, which has their defaults: NULL here stands for those.
-- Views pin these signatures, so a new setting goes into `options`.
DO $$
DECLARE
  conversion CONSTANT text := 'date_format text, timestamp_format text, decimal_separator text, thousands_separator text, ';
  common CONSTANT text := 'invalid_reason_column text, file_column text, sample_size text, version_id text, '
    'allow_empty boolean, allow_missing_columns boolean, manifest boolean, shard text, fingerprint text, ';
  naming CONSTANT text := 'columns text, keep_case boolean, ';
  invalid CONSTANT text := 'invalid_row_column text, ';
  kind text;
  arguments text;
BEGIN
  FOR kind, arguments IN VALUES
    ('csv', 'delimiter text, header boolean, encoding text, quote text, escape text, null_string text, comment text, '
      'skip_rows integer, skip_empty_rows boolean, pad_short_rows boolean, trim_spaces boolean, infer_types boolean, '
      || conversion || 'compression text, ' || naming || invalid),
    ('json', 'encoding text, additional_columns text, records text, extra_column text, '
      || conversion || 'compression text, ' || naming || invalid),
    ('xml', 'row_element text, include_text boolean, empty_as_null boolean, ' || invalid || 'encoding text, nested text, '
      || conversion || 'compression text, ' || naming),
    ('txt', 'line_break text, encoding text, compression text, ' || naming || invalid),
    ('parquet', naming || invalid)
  LOOP
    arguments := replace(arguments || common, ', ', ' DEFAULT NULL, ') || 'options jsonb DEFAULT ''{}''';
    -- STABLE lets a CTE that calls a loader be inlined, and so keeps its pushdown.
    EXECUTE format($create$
      CREATE FUNCTION s3file.%1$s_load(path s3file_private.path, %2$s) RETURNS SETOF s3file_private.inferred
        STABLE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME', 's3file_load_unbound';
      CREATE FUNCTION s3file.%1$s_load(path varchar, %2$s) RETURNS SETOF record
        STABLE PARALLEL RESTRICTED SUPPORT s3file_private.load_support LANGUAGE c AS 'MODULE_PATHNAME', 's3file_load';
      CREATE FUNCTION s3file.%1$s_describe(path text, %2$s)
        RETURNS TABLE (name text, type text, source_name text, example text, detected jsonb)
        STABLE PARALLEL RESTRICTED ROWS 20 LANGUAGE c AS 'MODULE_PATHNAME', 's3file_describe';
    $create$, kind, arguments);
  END LOOP;
END $$;

-- The first column has the argument's name, which only INOUT allows.
CREATE FUNCTION s3file.list(INOUT path text, options jsonb DEFAULT '{}',
                            OUT size bigint, OUT last_modified timestamptz, OUT etag text) RETURNS SETOF record
  STABLE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME', 's3file_list';

CREATE FUNCTION s3file.fingerprint(path text, options jsonb DEFAULT '{}') RETURNS text
  STABLE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME', 's3file_fingerprint';

