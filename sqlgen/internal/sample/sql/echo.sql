-- Every type, there and back: as an argument of a function and of a procedure,
-- and within a composite.

CREATE TYPE everything AS (
    a_bool boolean, a_int2 smallint, a_int4 integer, a_int8 bigint, a_oid oid, a_float4 real,
    a_float8 double precision, a_numeric numeric, a_text text, a_varchar varchar(5), a_char char(2),
    a_name name, a_bytea bytea, a_json json, a_jsonb jsonb, a_uuid uuid, a_date date, a_time time,
    a_timestamp timestamp, a_timestamptz timestamptz, a_interval interval, a_inet inet, a_cidr cidr,
    a_macaddr macaddr, a_bit bit(3), a_varbit varbit, a_point point, a_timetz timetz, a_xml xml,
    a_tsvector tsvector, a_box box, a_citext citext, a_mood mood, a_gold gold, a_birthday birthday,
    a_vector vector, a_int4range int4range, a_numrange numrange, a_tstzrange tstzrange, a_daterange daterange,
    a_float_range float_range, a_text_range text_range, a_multirange int8multirange, a_bag bag,
    a_document document, ints bigint[], texts text[], blobs bytea[], jsons jsonb[], numerics numeric[],
    uuids uuid[], times timestamptz[], intervals interval[], cidrs cidr[], moods mood[], golds gold[],
    items item[], vectors vector[],
    ranges int4range[], float_multirange float_multirange, multiranges int8multirange[]);

CREATE FUNCTION echo(
    a_bool boolean, a_int2 smallint, a_int4 integer, a_int8 bigint, a_oid oid, a_float4 real,
    a_float8 double precision, a_numeric numeric, a_text text, a_varchar varchar(5), a_char char(2),
    a_name name, a_bytea bytea, a_json json, a_jsonb jsonb, a_uuid uuid, a_date date, a_time time,
    a_timestamp timestamp, a_timestamptz timestamptz, a_interval interval, a_inet inet, a_cidr cidr,
    a_macaddr macaddr, a_bit bit(3), a_varbit varbit, a_point point, a_timetz timetz, a_xml xml,
    a_tsvector tsvector, a_box box, a_citext citext, a_mood mood, a_gold gold, a_birthday birthday,
    a_vector vector, a_int4range int4range, a_numrange numrange, a_tstzrange tstzrange, a_daterange daterange,
    a_float_range float_range, a_text_range text_range, a_multirange int8multirange, a_bag bag,
    a_document document, ints bigint[], texts text[], blobs bytea[], jsons jsonb[], numerics numeric[],
    uuids uuid[], times timestamptz[], intervals interval[], cidrs cidr[], moods mood[], golds gold[],
    items item[], vectors vector[],
    ranges int4range[], float_multirange float_multirange, multiranges int8multirange[])
RETURNS everything IMMUTABLE LANGUAGE sql AS $$ SELECT
    a_bool, a_int2, a_int4, a_int8, a_oid, a_float4, a_float8, a_numeric, a_text, a_varchar, a_char, a_name,
    a_bytea, a_json, a_jsonb, a_uuid, a_date, a_time, a_timestamp, a_timestamptz, a_interval, a_inet, a_cidr,
    a_macaddr, a_bit, a_varbit, a_point, a_timetz, a_xml, a_tsvector, a_box, a_citext, a_mood, a_gold,
    a_birthday, a_vector, a_int4range, a_numrange, a_tstzrange, a_daterange, a_float_range, a_text_range,
    a_multirange, a_bag, a_document, ints, texts, blobs, jsons, numerics, uuids, times, intervals, cidrs,
    moods, golds, items, vectors,
    ranges, float_multirange, multiranges
$$;

CREATE PROCEDURE echo_inout(
    INOUT a_bool boolean, INOUT a_int2 smallint, INOUT a_int4 integer, INOUT a_int8 bigint, INOUT a_oid oid,
    INOUT a_float4 real, INOUT a_float8 double precision, INOUT a_numeric numeric, INOUT a_text text,
    INOUT a_varchar varchar(5), INOUT a_char char(2), INOUT a_name name, INOUT a_bytea bytea,
    INOUT a_json json, INOUT a_jsonb jsonb, INOUT a_uuid uuid, INOUT a_date date, INOUT a_time time,
    INOUT a_timestamp timestamp, INOUT a_timestamptz timestamptz, INOUT a_interval interval,
    INOUT a_inet inet, INOUT a_cidr cidr, INOUT a_macaddr macaddr, INOUT a_bit bit(3), INOUT a_varbit varbit,
    INOUT a_point point, INOUT a_timetz timetz, INOUT a_xml xml, INOUT a_tsvector tsvector, INOUT a_box box,
    INOUT a_citext citext, INOUT a_mood mood, INOUT a_gold gold, INOUT a_birthday birthday,
    INOUT a_vector vector, INOUT a_int4range int4range, INOUT a_numrange numrange,
    INOUT a_tstzrange tstzrange, INOUT a_daterange daterange, INOUT a_float_range float_range,
    INOUT a_text_range text_range, INOUT a_multirange int8multirange, INOUT a_bag bag,
    INOUT a_document document, INOUT ints bigint[], INOUT texts text[], INOUT blobs bytea[],
    INOUT jsons jsonb[], INOUT numerics numeric[], INOUT uuids uuid[], INOUT times timestamptz[],
    INOUT intervals interval[], INOUT cidrs cidr[], INOUT moods mood[], INOUT golds gold[],
    INOUT items item[], INOUT vectors vector[],
    INOUT ranges int4range[], INOUT float_multirange float_multirange)
LANGUAGE plpgsql AS $$ BEGIN END $$;

CREATE FUNCTION echo_nested(value everything[]) RETURNS everything[] LANGUAGE sql AS 'SELECT value';
CREATE FUNCTION echo_bag(value bag) RETURNS bag LANGUAGE sql AS 'SELECT value';
CREATE FUNCTION echo_bags(value bag[]) RETURNS bag[] LANGUAGE sql AS 'SELECT value';
CREATE FUNCTION echo_tag(value tag) RETURNS tag LANGUAGE sql AS 'SELECT value';
CREATE FUNCTION echo_numeric(value numeric) RETURNS numeric LANGUAGE sql AS 'SELECT value';

-- PostgreSQL's own reading of the arguments, so that two mistakes cannot cancel out.
CREATE FUNCTION spell(n numeric, i interval, d birthday, r float_range, b bytea, a text[], v item)
RETURNS text LANGUAGE sql AS $$ SELECT concat_ws(' ', n, i, d, r, b, a, v) $$;

CREATE TYPE era AS (day date, at timestamptz, days datemultirange);

CREATE FUNCTION echo_times(INOUT day date, INOUT local timestamp, INOUT at timestamptz, INOUT list timestamptz[],
    INOUT span tstzrange, INOUT spans tsrange[], INOUT days datemultirange, INOUT era era, OUT spelled text)
LANGUAGE sql AS $$ SELECT day, local, at, list, span, spans, days, era, concat_ws(' ', day, local, at, span) $$;

CREATE TYPE shift AS (start timestamp, breaks timestamp[]);

CREATE FUNCTION echo_shifts(value shift[]) RETURNS shift[] LANGUAGE sql AS 'SELECT value';
