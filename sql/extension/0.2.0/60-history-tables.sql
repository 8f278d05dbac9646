
-- Everything that ingest remembers is an entry in one of two tables of the same shape, so that all of it follows its
-- target in the same way. A feed is a table and a path argument, and `feed` is a digest of that path.
--
--   entry                    has                path                 version              rows
--   a loaded file                               the file's           the file's           how many were loaded
--   a file rejected whole    reason             the file's           the file's           1
--   a rejected row           reason and line    rejects_path(...)    row_version(...)     how many are exactly alike
--   keys that a file wrote   keys               keys_path(...)       keys_version(...)    0
--   what a feed has settled  settled            'feed ' || feed      ''                   0
--
-- The key cannot grow, because a subscriber must accept the deletions of a publisher that runs an earlier release.
ALTER TABLE s3file_private.history
  ADD feed uuid, ADD settled text, ADD modified_at timestamptz, ADD rejected bigint NOT NULL DEFAULT 0,
  ADD line bigint, ADD reason text, ADD source text, ADD keys bytea;
-- They are hashes, which do not compress.
ALTER TABLE s3file_private.history ALTER keys SET STORAGE EXTERNAL;
-- Rejected rows may far outnumber the other entries. They also mislead the planner, which takes every table and path to
-- have as many, and reads the whole history to find one that has none. So whatever looks entries up turns enable_seqscan off.
CREATE INDEX logged_history_files ON s3file_private.history (target, path, version) WHERE line IS NULL;

-- A table's history must last exactly as long as its rows. So that of unlogged and temporary tables is kept in an
-- unlogged table, which a crash empties along with them, and which no publication includes.
CREATE UNLOGGED TABLE s3file_private.unlogged_history (LIKE s3file_private.history INCLUDING ALL);
DROP INDEX s3file_private.history_target_idx;
COMMENT ON TABLE s3file_private.unlogged_history IS 'What ingest has loaded into unlogged and temporary tables, and what it has rejected';

-- 63-history-dumps.sql needs the old name.
ALTER TABLE s3file_private.history RENAME TO logged_history;
ALTER INDEX s3file_private.history_pkey RENAME TO logged_history_pkey;
COMMENT ON TABLE s3file_private.logged_history IS 'What ingest has loaded into logged tables, and what it has rejected';

-- Rejected rows and keys are kept apart from their file's entry, so that looking up a file never reads them.
CREATE FUNCTION s3file_private.keys_path(path text) RETURNS text IMMUTABLE RETURN 'keys ' || path;
COMMENT ON FUNCTION s3file_private.keys_path IS 'Gives the path of a file''s keys';
CREATE FUNCTION s3file_private.rejects_path(path text) RETURNS text IMMUTABLE RETURN 'rejects ' || path;
COMMENT ON FUNCTION s3file_private.rejects_path IS 'Gives the path of a file''s rejected rows';
CREATE FUNCTION s3file_private.file_path(rejects_path text) RETURNS text IMMUTABLE RETURN substr(rejects_path, 9);
COMMENT ON FUNCTION s3file_private.file_path IS 'Undoes rejects_path';

-- This takes only what s3file.rejected shows, so that deleting from the view finds each entry by its key.
-- It hashes UTF-8, since a dump may be restored in another encoding.
CREATE FUNCTION s3file_private.row_version(version text, line bigint, reason text, source text) RETURNS text STABLE
  RETURN version || left(encode(sha256(convert_to(format('%s %L %L', line, reason, source), 'UTF8')), 'hex'), 32);
COMMENT ON FUNCTION s3file_private.row_version IS 'Tells a rejected row from its file''s others';
CREATE FUNCTION s3file_private.keys_version(version text) RETURNS text RETURN version || encode(uuid_send(gen_random_uuid()), 'hex');
COMMENT ON FUNCTION s3file_private.keys_version IS 'Tells a batch of keys from its file''s others';
CREATE FUNCTION s3file_private.file_version(version text) RETURNS text IMMUTABLE RETURN left(version, -32);
COMMENT ON FUNCTION s3file_private.file_version IS 'Undoes row_version and keys_version';

