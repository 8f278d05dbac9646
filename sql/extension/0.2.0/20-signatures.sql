-- Written by `node scripts/signatures.js` from src/options.ts. Do not edit.

SELECT s3file_private.append_arguments('csv_load', '
  skip_after_header integer DEFAULT NULL,
  skip_footer integer DEFAULT NULL,
  row_names boolean DEFAULT NULL');

SELECT s3file_private.append_arguments('csv_describe', '
  skip_after_header integer DEFAULT NULL,
  skip_footer integer DEFAULT NULL,
  row_names boolean DEFAULT NULL');

SELECT s3file_private.append_arguments('json_load', '
  header boolean DEFAULT NULL,
  null_string text DEFAULT NULL,
  infer_types boolean DEFAULT NULL');

SELECT s3file_private.append_arguments('json_describe', '
  header boolean DEFAULT NULL,
  null_string text DEFAULT NULL,
  infer_types boolean DEFAULT NULL');

SELECT s3file_private.append_arguments('xml_load', '
  null_string text DEFAULT NULL,
  infer_types boolean DEFAULT NULL');

SELECT s3file_private.append_arguments('xml_describe', '
  null_string text DEFAULT NULL,
  infer_types boolean DEFAULT NULL');

SELECT s3file_private.append_arguments('txt_load', '
  infer_types boolean DEFAULT NULL');

SELECT s3file_private.append_arguments('txt_describe', '
  infer_types boolean DEFAULT NULL');

SELECT s3file_private.append_arguments('parquet_load', '
  infer_types boolean DEFAULT NULL');

SELECT s3file_private.append_arguments('parquet_describe', '
  infer_types boolean DEFAULT NULL');

CREATE FUNCTION s3file.read(
  path s3file_private.path,
  format text DEFAULT NULL,
  delimiter text DEFAULT NULL,
  quote text DEFAULT NULL,
  escape text DEFAULT NULL,
  comment text DEFAULT NULL,
  skip_rows integer DEFAULT NULL,
  skip_after_header integer DEFAULT NULL,
  skip_footer integer DEFAULT NULL,
  row_names boolean DEFAULT NULL,
  skip_empty_rows boolean DEFAULT NULL,
  pad_short_rows boolean DEFAULT NULL,
  trim_spaces boolean DEFAULT NULL,
  row_element text DEFAULT NULL,
  include_text boolean DEFAULT NULL,
  empty_as_null boolean DEFAULT NULL,
  nested text DEFAULT NULL,
  line_break text DEFAULT NULL,
  header boolean DEFAULT NULL,
  null_string text DEFAULT NULL,
  infer_types boolean DEFAULT NULL,
  date_format text DEFAULT NULL,
  timestamp_format text DEFAULT NULL,
  decimal_separator text DEFAULT NULL,
  thousands_separator text DEFAULT NULL,
  additional_columns text DEFAULT NULL,
  records text DEFAULT NULL,
  extra_column text DEFAULT NULL,
  encoding text DEFAULT NULL,
  compression text DEFAULT NULL,
  columns s3file.column_list DEFAULT NULL,
  keep_case boolean DEFAULT NULL,
  invalid_row_column text DEFAULT NULL,
  invalid_reason_column text DEFAULT NULL,
  file_column text DEFAULT NULL,
  sample_size text DEFAULT NULL,
  version_id text DEFAULT NULL,
  allow_empty boolean DEFAULT NULL,
  allow_missing_columns boolean DEFAULT NULL,
  manifest boolean DEFAULT NULL,
  shard text DEFAULT NULL,
  fingerprint text DEFAULT NULL,
  options jsonb DEFAULT '{}'
) RETURNS SETOF s3file_private.inferred
  STABLE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME', 's3file_load_unbound';

CREATE FUNCTION s3file.read(
  path varchar,
  columns s3file.column_list,
  format text DEFAULT NULL,
  delimiter text DEFAULT NULL,
  quote text DEFAULT NULL,
  escape text DEFAULT NULL,
  comment text DEFAULT NULL,
  skip_rows integer DEFAULT NULL,
  skip_after_header integer DEFAULT NULL,
  skip_footer integer DEFAULT NULL,
  row_names boolean DEFAULT NULL,
  skip_empty_rows boolean DEFAULT NULL,
  pad_short_rows boolean DEFAULT NULL,
  trim_spaces boolean DEFAULT NULL,
  row_element text DEFAULT NULL,
  include_text boolean DEFAULT NULL,
  empty_as_null boolean DEFAULT NULL,
  nested text DEFAULT NULL,
  line_break text DEFAULT NULL,
  header boolean DEFAULT NULL,
  null_string text DEFAULT NULL,
  infer_types boolean DEFAULT NULL,
  date_format text DEFAULT NULL,
  timestamp_format text DEFAULT NULL,
  decimal_separator text DEFAULT NULL,
  thousands_separator text DEFAULT NULL,
  additional_columns text DEFAULT NULL,
  records text DEFAULT NULL,
  extra_column text DEFAULT NULL,
  encoding text DEFAULT NULL,
  compression text DEFAULT NULL,
  keep_case boolean DEFAULT NULL,
  invalid_row_column text DEFAULT NULL,
  invalid_reason_column text DEFAULT NULL,
  file_column text DEFAULT NULL,
  sample_size text DEFAULT NULL,
  version_id text DEFAULT NULL,
  allow_empty boolean DEFAULT NULL,
  allow_missing_columns boolean DEFAULT NULL,
  manifest boolean DEFAULT NULL,
  shard text DEFAULT NULL,
  fingerprint text DEFAULT NULL,
  options jsonb DEFAULT '{}'
) RETURNS SETOF s3file_private.inferred
  STABLE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME', 's3file_load_unbound';

CREATE FUNCTION s3file.read(
  path varchar,
  format varchar DEFAULT NULL,
  delimiter text DEFAULT NULL,
  quote text DEFAULT NULL,
  escape text DEFAULT NULL,
  comment text DEFAULT NULL,
  skip_rows integer DEFAULT NULL,
  skip_after_header integer DEFAULT NULL,
  skip_footer integer DEFAULT NULL,
  row_names boolean DEFAULT NULL,
  skip_empty_rows boolean DEFAULT NULL,
  pad_short_rows boolean DEFAULT NULL,
  trim_spaces boolean DEFAULT NULL,
  row_element text DEFAULT NULL,
  include_text boolean DEFAULT NULL,
  empty_as_null boolean DEFAULT NULL,
  nested text DEFAULT NULL,
  line_break text DEFAULT NULL,
  header boolean DEFAULT NULL,
  null_string text DEFAULT NULL,
  infer_types boolean DEFAULT NULL,
  date_format text DEFAULT NULL,
  timestamp_format text DEFAULT NULL,
  decimal_separator text DEFAULT NULL,
  thousands_separator text DEFAULT NULL,
  additional_columns text DEFAULT NULL,
  records text DEFAULT NULL,
  extra_column text DEFAULT NULL,
  encoding text DEFAULT NULL,
  compression text DEFAULT NULL,
  columns varchar DEFAULT NULL,
  keep_case boolean DEFAULT NULL,
  invalid_row_column text DEFAULT NULL,
  invalid_reason_column text DEFAULT NULL,
  file_column text DEFAULT NULL,
  sample_size text DEFAULT NULL,
  version_id text DEFAULT NULL,
  allow_empty boolean DEFAULT NULL,
  allow_missing_columns boolean DEFAULT NULL,
  manifest boolean DEFAULT NULL,
  shard text DEFAULT NULL,
  fingerprint text DEFAULT NULL,
  options jsonb DEFAULT '{}'
) RETURNS SETOF record SUPPORT s3file_private.load_support
  STABLE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME', 's3file_load';

CREATE FUNCTION s3file.describe(
  path text,
  format text DEFAULT NULL,
  delimiter text DEFAULT NULL,
  quote text DEFAULT NULL,
  escape text DEFAULT NULL,
  comment text DEFAULT NULL,
  skip_rows integer DEFAULT NULL,
  skip_after_header integer DEFAULT NULL,
  skip_footer integer DEFAULT NULL,
  row_names boolean DEFAULT NULL,
  skip_empty_rows boolean DEFAULT NULL,
  pad_short_rows boolean DEFAULT NULL,
  trim_spaces boolean DEFAULT NULL,
  row_element text DEFAULT NULL,
  include_text boolean DEFAULT NULL,
  empty_as_null boolean DEFAULT NULL,
  nested text DEFAULT NULL,
  line_break text DEFAULT NULL,
  header boolean DEFAULT NULL,
  null_string text DEFAULT NULL,
  infer_types boolean DEFAULT NULL,
  date_format text DEFAULT NULL,
  timestamp_format text DEFAULT NULL,
  decimal_separator text DEFAULT NULL,
  thousands_separator text DEFAULT NULL,
  additional_columns text DEFAULT NULL,
  records text DEFAULT NULL,
  extra_column text DEFAULT NULL,
  encoding text DEFAULT NULL,
  compression text DEFAULT NULL,
  columns text DEFAULT NULL,
  keep_case boolean DEFAULT NULL,
  invalid_row_column text DEFAULT NULL,
  invalid_reason_column text DEFAULT NULL,
  file_column text DEFAULT NULL,
  sample_size text DEFAULT NULL,
  version_id text DEFAULT NULL,
  allow_empty boolean DEFAULT NULL,
  allow_missing_columns boolean DEFAULT NULL,
  manifest boolean DEFAULT NULL,
  shard text DEFAULT NULL,
  fingerprint text DEFAULT NULL,
  options jsonb DEFAULT '{}'
) RETURNS TABLE (name text, type text, source_name text, example text, detected jsonb) ROWS 20
  STABLE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME', 's3file_describe';

SELECT s3file_private.append_arguments('list', '
  recursive boolean DEFAULT NULL');

