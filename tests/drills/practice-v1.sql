-- A practice database of version 1. Every later release must open it, so it never changes.
PRAGMA application_id = 1163412562;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE drills (id TEXT PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions, body TEXT NOT NULL);
INSERT INTO "drills" VALUES('d1','s1','{"title":"Add","type":"coding","language":"python","description":"Add two numbers.","requirements":["Gives the sum."],"starter_code":"def add(a, b): ...","id":"d1"}');
CREATE TABLE sessions (id TEXT PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO "sessions" VALUES('s1','{"company_name":"Acme","role":"SRE","session_id":"s1"}');
CREATE TABLE submissions (
    id TEXT PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions, status TEXT NOT NULL, body TEXT NOT NULL
);
INSERT INTO "submissions" VALUES('a1','s1','scored','{"id":"a1","drill_id":"d1","solution":"def add(a, b): return a + b","submitted_at":"2026-01-28T14:30:00Z","status":"scored","problem":null,"evaluation":{"feedback":{"strengths":[{"title":"Right","description":"`a + b` is the sum."}],"improvements":[{"title":"Types","description":"No hints.","suggestion":"Add them."}],"overall_score":8,"summary_for_next_drill":"Type hints."},"model":"anthropic:any","dropped_points":1},"feedback_file_path":"docs/drills/feedbacks/28-01-2026_14-30/acme_sre.md"}');
INSERT INTO "submissions" VALUES('a2','s1','unscored','{"id":"a2","drill_id":"d1","solution":"add = sum","submitted_at":"2026-01-28T14:31:00Z","status":"unscored","problem":"The model is unavailable.","evaluation":null,"feedback_file_path":null}');
INSERT INTO "submissions" VALUES('a3','s1','waiting','{"id":"a3","drill_id":"d1","solution":"add = max","submitted_at":"2026-01-28T14:32:00Z","status":"waiting","problem":null,"evaluation":null,"feedback_file_path":null}');
CREATE INDEX drills_by_session ON drills (session);
CREATE INDEX submissions_by_session ON submissions (session, status);
COMMIT;
