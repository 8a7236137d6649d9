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
CREATE TYPE public.mood AS ENUM (
    'low',
    'high'
);
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.born (
    id integer NOT NULL
);
CREATE TABLE public.journal (
    n integer,
    note text,
    added integer DEFAULT 7
);
ALTER TABLE ONLY public.journal REPLICA IDENTITY FULL;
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
CREATE TABLE public.renamed (
    id integer NOT NULL
);
INSERT INTO public.born VALUES (1);
INSERT INTO public.journal VALUES (1, 'loaded', 7);
INSERT INTO public.journal VALUES (1, 'loaded', 7);
INSERT INTO public.journal VALUES (3, 'waiting', 7);
INSERT INTO public.journal VALUES (4, 'waiting', 7);
INSERT INTO public.journal VALUES (5, 'waiting', 7);
INSERT INTO public.journal VALUES (6, 'waiting', 7);
INSERT INTO public.journal VALUES (7, 'waiting', 7);
INSERT INTO public.journal VALUES (8, 'waiting', 7);
INSERT INTO public.journal VALUES (9, 'waiting', 7);
INSERT INTO public.journal VALUES (10, 'waiting', 7);
INSERT INTO public.journal VALUES (11, 'waiting', 7);
INSERT INTO public.journal VALUES (12, 'waiting', 7);
INSERT INTO public.journal VALUES (13, 'waiting', 7);
INSERT INTO public.journal VALUES (14, 'waiting', 7);
INSERT INTO public.journal VALUES (15, 'waiting', 7);
INSERT INTO public.journal VALUES (16, 'waiting', 7);
INSERT INTO public.journal VALUES (17, 'waiting', 7);
INSERT INTO public.journal VALUES (18, 'waiting', 7);
INSERT INTO public.journal VALUES (19, 'waiting', 7);
INSERT INTO public.journal VALUES (20, 'waiting', 7);
INSERT INTO public.journal VALUES (21, 'waiting', 7);
INSERT INTO public.journal VALUES (22, 'waiting', 7);
INSERT INTO public.journal VALUES (23, 'waiting', 7);
INSERT INTO public.journal VALUES (24, 'waiting', 7);
INSERT INTO public.journal VALUES (25, 'waiting', 7);
INSERT INTO public.journal VALUES (26, 'waiting', 7);
INSERT INTO public.journal VALUES (27, 'waiting', 7);
INSERT INTO public.journal VALUES (28, 'waiting', 7);
INSERT INTO public.journal VALUES (29, 'waiting', 7);
INSERT INTO public.journal VALUES (30, 'waiting', 7);
INSERT INTO public.journal VALUES (31, 'waiting', 7);
INSERT INTO public.journal VALUES (32, 'waiting', 7);
INSERT INTO public.journal VALUES (33, 'waiting', 7);
INSERT INTO public.journal VALUES (34, 'waiting', 7);
INSERT INTO public.journal VALUES (35, 'waiting', 7);
INSERT INTO public.journal VALUES (36, 'waiting', 7);
INSERT INTO public.journal VALUES (37, 'waiting', 7);
INSERT INTO public.journal VALUES (38, 'waiting', 7);
INSERT INTO public.journal VALUES (39, 'waiting', 7);
INSERT INTO public.journal VALUES (40, 'waiting', 7);
INSERT INTO public.journal VALUES (41, 'waiting', 7);
INSERT INTO public.journal VALUES (42, 'waiting', 7);
INSERT INTO public.journal VALUES (43, 'waiting', 7);
INSERT INTO public.journal VALUES (44, 'waiting', 7);
INSERT INTO public.journal VALUES (45, 'waiting', 7);
INSERT INTO public.journal VALUES (46, 'waiting', 7);
INSERT INTO public.journal VALUES (47, 'waiting', 7);
INSERT INTO public.journal VALUES (48, 'waiting', 7);
INSERT INTO public.journal VALUES (49, 'waiting', 7);
INSERT INTO public.journal VALUES (50, 'waiting', 7);
INSERT INTO public.journal VALUES (51, 'waiting', 7);
INSERT INTO public.journal VALUES (52, 'waiting', 7);
INSERT INTO public.journal VALUES (53, 'waiting', 7);
INSERT INTO public.journal VALUES (54, 'waiting', 7);
INSERT INTO public.journal VALUES (55, 'waiting', 7);
INSERT INTO public.journal VALUES (56, 'waiting', 7);
INSERT INTO public.journal VALUES (57, 'waiting', 7);
INSERT INTO public.journal VALUES (58, 'waiting', 7);
INSERT INTO public.journal VALUES (59, 'waiting', 7);
INSERT INTO public.journal VALUES (60, 'waiting', 7);
INSERT INTO public.journal VALUES (61, 'waiting', 7);
INSERT INTO public.journal VALUES (62, 'waiting', 7);
INSERT INTO public.journal VALUES (63, 'waiting', 7);
INSERT INTO public.journal VALUES (64, 'waiting', 7);
INSERT INTO public.journal VALUES (65, 'waiting', 7);
INSERT INTO public.journal VALUES (66, 'waiting', 7);
INSERT INTO public.journal VALUES (67, 'waiting', 7);
INSERT INTO public.journal VALUES (68, 'waiting', 7);
INSERT INTO public.journal VALUES (69, 'waiting', 7);
INSERT INTO public.journal VALUES (70, 'waiting', 7);
INSERT INTO public.journal VALUES (71, 'waiting', 7);
INSERT INTO public.journal VALUES (72, 'waiting', 7);
INSERT INTO public.journal VALUES (73, 'waiting', 7);
INSERT INTO public.journal VALUES (74, 'waiting', 7);
INSERT INTO public.journal VALUES (75, 'waiting', 7);
INSERT INTO public.journal VALUES (76, 'waiting', 7);
INSERT INTO public.journal VALUES (77, 'waiting', 7);
INSERT INTO public.journal VALUES (78, 'waiting', 7);
INSERT INTO public.journal VALUES (79, 'waiting', 7);
INSERT INTO public.journal VALUES (80, 'waiting', 7);
INSERT INTO public.journal VALUES (81, 'waiting', 7);
INSERT INTO public.journal VALUES (82, 'waiting', 7);
INSERT INTO public.journal VALUES (83, 'waiting', 7);
INSERT INTO public.journal VALUES (84, 'waiting', 7);
INSERT INTO public.journal VALUES (85, 'waiting', 7);
INSERT INTO public.journal VALUES (86, 'waiting', 7);
INSERT INTO public.journal VALUES (87, 'waiting', 7);
INSERT INTO public.journal VALUES (88, 'waiting', 7);
INSERT INTO public.journal VALUES (89, 'waiting', 7);
INSERT INTO public.journal VALUES (90, 'waiting', 7);
INSERT INTO public.journal VALUES (91, 'waiting', 7);
INSERT INTO public.journal VALUES (92, 'waiting', 7);
INSERT INTO public.journal VALUES (93, 'waiting', 7);
INSERT INTO public.journal VALUES (94, 'waiting', 7);
INSERT INTO public.journal VALUES (95, 'waiting', 7);
INSERT INTO public.journal VALUES (96, 'waiting', 7);
INSERT INTO public.journal VALUES (97, 'waiting', 7);
INSERT INTO public.journal VALUES (98, 'waiting', 7);
INSERT INTO public.journal VALUES (99, 'waiting', 7);
INSERT INTO public.journal VALUES (100, 'waiting', 7);
INSERT INTO public.journal VALUES (101, 'waiting', 7);
INSERT INTO public.journal VALUES (102, 'waiting', 7);
INSERT INTO public.journal VALUES (103, 'waiting', 7);
INSERT INTO public.journal VALUES (104, 'waiting', 7);
INSERT INTO public.journal VALUES (105, 'waiting', 7);
INSERT INTO public.journal VALUES (106, 'waiting', 7);
INSERT INTO public.journal VALUES (107, 'waiting', 7);
INSERT INTO public.journal VALUES (108, 'waiting', 7);
INSERT INTO public.journal VALUES (109, 'waiting', 7);
INSERT INTO public.journal VALUES (110, 'waiting', 7);
INSERT INTO public.journal VALUES (111, 'waiting', 7);
INSERT INTO public.journal VALUES (112, 'waiting', 7);
INSERT INTO public.journal VALUES (113, 'waiting', 7);
INSERT INTO public.journal VALUES (114, 'waiting', 7);
INSERT INTO public.journal VALUES (115, 'waiting', 7);
INSERT INTO public.journal VALUES (116, 'waiting', 7);
INSERT INTO public.journal VALUES (117, 'waiting', 7);
INSERT INTO public.journal VALUES (118, 'waiting', 7);
INSERT INTO public.journal VALUES (119, 'waiting', 7);
INSERT INTO public.journal VALUES (120, 'waiting', 7);
INSERT INTO public.journal VALUES (121, 'waiting', 7);
INSERT INTO public.journal VALUES (122, 'waiting', 7);
INSERT INTO public.journal VALUES (123, 'waiting', 7);
INSERT INTO public.journal VALUES (124, 'waiting', 7);
INSERT INTO public.journal VALUES (125, 'waiting', 7);
INSERT INTO public.journal VALUES (126, 'waiting', 7);
INSERT INTO public.journal VALUES (127, 'waiting', 7);
INSERT INTO public.journal VALUES (128, 'waiting', 7);
INSERT INTO public.journal VALUES (129, 'waiting', 7);
INSERT INTO public.journal VALUES (130, 'waiting', 7);
INSERT INTO public.journal VALUES (131, 'waiting', 7);
INSERT INTO public.journal VALUES (132, 'waiting', 7);
INSERT INTO public.journal VALUES (133, 'waiting', 7);
INSERT INTO public.journal VALUES (134, 'waiting', 7);
INSERT INTO public.journal VALUES (135, 'waiting', 7);
INSERT INTO public.journal VALUES (136, 'waiting', 7);
INSERT INTO public.journal VALUES (137, 'waiting', 7);
INSERT INTO public.journal VALUES (138, 'waiting', 7);
INSERT INTO public.journal VALUES (139, 'waiting', 7);
INSERT INTO public.journal VALUES (140, 'waiting', 7);
INSERT INTO public.journal VALUES (141, 'waiting', 7);
INSERT INTO public.journal VALUES (142, 'waiting', 7);
INSERT INTO public.journal VALUES (143, 'waiting', 7);
INSERT INTO public.journal VALUES (144, 'waiting', 7);
INSERT INTO public.journal VALUES (145, 'waiting', 7);
INSERT INTO public.journal VALUES (146, 'waiting', 7);
INSERT INTO public.journal VALUES (147, 'waiting', 7);
INSERT INTO public.journal VALUES (148, 'waiting', 7);
INSERT INTO public.journal VALUES (149, 'waiting', 7);
INSERT INTO public.journal VALUES (150, 'waiting', 7);
INSERT INTO public.journal VALUES (2, NULL, 7);
INSERT INTO public.kinds VALUES (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.kinds VALUES (10, -2, 9007199254740993, 12.500, 1.5e-07, true, 'Zoë', 'ab  ', 'long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long long ', '\x00ff', '2024-02-29', '23:59:58.25', '2024-03-04 05:06:07.5', '2024-03-04 03:06:07+00', '1 day 02:00:00', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1, null]}', '{1,NULL}', 'high');
INSERT INTO public.renamed VALUES (2);
