CREATE INDEX ON reading (meter, at);
CREATE INDEX ON owner (phone);
CREATE INDEX ON owner (mail);
CREATE INDEX ON token (login);
