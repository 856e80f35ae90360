-- The versions of a game's data that operators have loaded from the console.

CREATE TABLE lamina.data_versions (
    version   text PRIMARY KEY,
    archive   bytea NOT NULL, -- a zip file
    stored_at timestamptz NOT NULL DEFAULT now()
);

-- The version that is in use. It replaces only the data that was built into the servers when it was
-- loaded, so a build that comes with other data uses its own.
CREATE TABLE lamina.loaded_data (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    version  text NOT NULL REFERENCES lamina.data_versions,
    replaces text[] NOT NULL,
    -- Once all servers run builds with other data, the version is outdated. It then holds only for the builds
    -- that have used it, to which an operator may go back, and not for a later one that has their data again.
    builds   text[] NOT NULL DEFAULT '{}',
    outdated boolean NOT NULL DEFAULT false
);

CREATE FUNCTION lamina.store_data(p_version text, p_archive bytea) RETURNS void LANGUAGE sql AS $$
    INSERT INTO lamina.data_versions (version, archive) VALUES (p_version, p_archive)
    ON CONFLICT (version) DO UPDATE SET stored_at = now();

    DELETE FROM lamina.data_versions
    WHERE version NOT IN (SELECT version FROM lamina.loaded_data)
      AND version NOT IN (SELECT version FROM lamina.data_versions ORDER BY stored_at DESC LIMIT 4);
$$;

COMMENT ON FUNCTION lamina.store_data IS 'Stores a version for the servers to read, and deletes old ones that are not in use.';

CREATE FUNCTION lamina.read_data(p_version text) RETURNS SETOF bytea LANGUAGE sql STABLE AS $$
    SELECT archive FROM lamina.data_versions WHERE version = p_version
$$;

COMMENT ON FUNCTION lamina.read_data IS 'Returns the archive of a version, unless that has been deleted.';

CREATE FUNCTION lamina.use_data(p_version text, p_replaces text[]) RETURNS void LANGUAGE sql AS $$
    INSERT INTO lamina.loaded_data (version, replaces) VALUES (p_version, p_replaces)
    ON CONFLICT (only_row) DO UPDATE SET version = p_version, replaces = p_replaces, builds = '{}', outdated = false
$$;

COMMENT ON FUNCTION lamina.use_data IS 'Puts a stored version in use, in place of the given built-in ones.';

CREATE FUNCTION lamina.reset_data() RETURNS void LANGUAGE sql AS $$ DELETE FROM lamina.loaded_data $$;

COMMENT ON FUNCTION lamina.reset_data IS 'Has every server use the data that it was built with.';

CREATE FUNCTION lamina.note_data_user(p_version text, p_build text) RETURNS void LANGUAGE sql AS $$
    UPDATE lamina.loaded_data SET builds = array_remove(builds, p_build) || p_build, outdated = false WHERE version = p_version
$$;

COMMENT ON FUNCTION lamina.note_data_user IS 'Records that a server of some build uses the loaded version.';

CREATE FUNCTION lamina.outdate_data(p_version text, p_built_in text) RETURNS void LANGUAGE sql AS $$
    UPDATE lamina.loaded_data SET outdated = true WHERE version = p_version AND p_built_in <> ALL (replaces)
$$;

COMMENT ON FUNCTION lamina.outdate_data IS 'Records that servers with other built-in data have replaced all that used the loaded version.';

CREATE FUNCTION lamina.data_in_use() RETURNS TABLE (version text, replaces text[], builds text[], outdated boolean)
LANGUAGE sql STABLE AS $$
    SELECT version, replaces, builds, outdated FROM lamina.loaded_data
$$;

COMMENT ON FUNCTION lamina.data_in_use IS 'Returns the version that an operator has loaded, if there is one.';
