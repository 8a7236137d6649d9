SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA tailrace;
CREATE TYPE public.mood AS ENUM (
    'low',
    'high'
);
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.emptied (
    id integer NOT NULL
);
CREATE TABLE public.journal (
    n integer,
    note text
);
CREATE TABLE public.kinds (
    id integer NOT NULL,
    small smallint,
    big bigint,
    exact numeric(12,3),
    rough double precision,
    flag boolean,
    word character varying(20),
    padded character(4),
    body text,
    raw bytea,
    day date,
    clock time without time zone,
    moment timestamp without time zone,
    instant timestamp with time zone,
    span interval,
    key uuid,
    doc jsonb,
    list integer[],
    how public.mood
);
CREATE TABLE tailrace.tailrace_checkpoint (
    name text NOT NULL,
    format integer NOT NULL,
    trail_incarnation bigint DEFAULT 0 NOT NULL,
    trail_sequence bigint DEFAULT 0 NOT NULL,
    trail_offset bigint DEFAULT 0 NOT NULL,
    source_position text DEFAULT ''::text NOT NULL,
    source_commit_time timestamp with time zone,
    applied_at timestamp with time zone
);
CREATE TABLE tailrace.tailrace_table (
    name text NOT NULL,
    source_id bigint NOT NULL,
    destination text NOT NULL,
    map text NOT NULL,
    source_table text NOT NULL,
    target_table text NOT NULL,
    target_schema text NOT NULL,
    target_name text NOT NULL,
    state text NOT NULL,
    load text NOT NULL,
    staging text NOT NULL,
    definition text NOT NULL,
    notes text NOT NULL
);
INSERT INTO public.emptied VALUES (1);
INSERT INTO public.journal VALUES (1, 'loaded');
INSERT INTO public.journal VALUES (1, 'loaded');
INSERT INTO public.journal VALUES (2, 'applied');
INSERT INTO public.kinds VALUES (1, -2, 9007199254740993, 12.500, 1.5e-07, true, 'Zoë', 'ab  ', 'long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long ', '\x00ff', '2024-02-29', '23:59:58.25', '2024-03-04 05:06:07.5', '2024-03-04 03:06:07+00', '1 day 02:00:00', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1, null]}', '{1,NULL}', 'low');
INSERT INTO public.kinds VALUES (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.kinds VALUES (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO tailrace.tailrace_checkpoint VALUES ('stored', 1, 1654518699971605, 1, 3911, '0/1D5F968', '2026-12-31 20:37:23.085162+00', '2026-12-31 20:37:23.905817+00');
INSERT INTO tailrace.tailrace_table VALUES ('stored', 16407, '"public"."emptied"', '*.*', 'public.emptied', '"public"."emptied"', 'public', 'emptied', 'fed', 'none', '', '{"id":16407,"version":"0/1D4E650","engine":"postgresql","schema":"public","name":"emptied","container":"db1","columns":[{"id":1,"name":"id","type":{"logical":"int32","name":"integer","source_id":23},"not_null":true}],"key":[{"column":0}],"indexes":[{"name":"emptied_pkey","primary":true,"unique":true,"constraint":true,"parts":[{"column":0}]}]}', '{"columns":["id"],"kept":[],"versions":[]}');
INSERT INTO tailrace.tailrace_table VALUES ('stored', 16402, '"public"."journal"', '*.*', 'public.journal', '"public"."journal"', 'public', 'journal', 'fed', 'none', '', '{"id":16402,"version":"0/1D4E650","engine":"postgresql","schema":"public","name":"journal","container":"db1","columns":[{"id":1,"name":"n","type":{"logical":"int32","name":"integer","source_id":23}},{"id":2,"name":"note","type":{"logical":"text","name":"text","source_id":25}}]}', '{"columns":["n","note"],"kept":[],"versions":[]}');
INSERT INTO tailrace.tailrace_table VALUES ('stored', 16393, '"public"."kinds"', '*.*', 'public.kinds', '"public"."kinds"', 'public', 'kinds', 'fed', 'none', '', '{"id":16393,"version":"0/1D4E650","engine":"postgresql","schema":"public","name":"kinds","user_types":[{"kind":"enum","schema":"public","name":"mood","labels":[{"name":"low","id":16390},{"name":"high","id":16392}]}],"container":"db1","columns":[{"id":1,"name":"id","type":{"logical":"int32","name":"integer","source_id":23},"not_null":true},{"id":2,"name":"small","type":{"logical":"int16","name":"smallint","source_id":21}},{"id":3,"name":"big","type":{"logical":"int64","name":"bigint","source_id":20}},{"id":4,"name":"exact","type":{"logical":"decimal","length":12,"scale":3,"name":"numeric(12,3)","source_id":1700,"source_modifier":786439}},{"id":5,"name":"rough","type":{"logical":"float64","name":"double precision","source_id":701}},{"id":6,"name":"flag","type":{"logical":"boolean","name":"boolean","source_id":16}},{"id":7,"name":"word","type":{"logical":"text","length":20,"name":"character varying(20)","source_id":1043,"source_modifier":24}},{"id":8,"name":"padded","type":{"logical":"char","length":4,"name":"character(4)","source_id":1042,"source_modifier":8}},{"id":9,"name":"body","type":{"logical":"text","name":"text","source_id":25}},{"id":10,"name":"raw","type":{"logical":"binary","name":"bytea","source_id":17}},{"id":11,"name":"day","type":{"logical":"date","name":"date","source_id":1082}},{"id":12,"name":"clock","type":{"logical":"time","scale":6,"name":"time without time zone","source_id":1083}},{"id":13,"name":"moment","type":{"logical":"timestamp","scale":6,"name":"timestamp without time zone","source_id":1114}},{"id":14,"name":"instant","type":{"logical":"timestamp_tz","scale":6,"name":"timestamp with time zone","source_id":1184}},{"id":15,"name":"span","type":{"logical":"interval","name":"interval","source_id":1186}},{"id":16,"name":"key","type":{"logical":"uuid","name":"uuid","source_id":2950}},{"id":17,"name":"doc","type":{"logical":"json","name":"jsonb","source_id":3802}},{"id":18,"name":"list","type":{"logical":"array","name":"integer[]","source_id":1007}},{"id":19,"name":"how","type":{"logical":"enum","name":"public.mood","user_type":1,"source_id":16388}}],"key":[{"column":0}],"indexes":[{"name":"kinds_pkey","primary":true,"unique":true,"constraint":true,"parts":[{"column":0}]},{"name":"kinds_word_key","unique":true,"constraint":true,"parts":[{"column":6}]}]}', '{"columns":["id","small","big","exact","rough","flag","word","padded","body","raw","day","clock","moment","instant","span","key","doc","list","how"],"kept":[],"versions":[]}');
ALTER TABLE ONLY public.emptied
    ADD CONSTRAINT emptied_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kinds
    ADD CONSTRAINT kinds_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kinds
    ADD CONSTRAINT kinds_word_key UNIQUE (word);
ALTER TABLE ONLY tailrace.tailrace_checkpoint
    ADD CONSTRAINT tailrace_checkpoint_pkey PRIMARY KEY (name);
ALTER TABLE ONLY tailrace.tailrace_table
    ADD CONSTRAINT tailrace_table_name_target_table_source_id_destination_key UNIQUE (name, target_table, source_id, destination);
ALTER TABLE ONLY tailrace.tailrace_table
    ADD CONSTRAINT tailrace_table_pkey PRIMARY KEY (name, source_id, destination);
