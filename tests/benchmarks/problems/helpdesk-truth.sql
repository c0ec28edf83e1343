CREATE INDEX ON desk."Ticket" USING gin (labels jsonb_path_ops);
CREATE INDEX ON desk."Ticket" ("Subject" text_pattern_ops);
CREATE INDEX ON desk.reply (ticket);
