-- Every type under every name.
CREATE TABLE numbers (
  a BOOL, b BOOLEAN, c INT1, d INT2(3), e INT3, f MIDDLEINT, g INT4, h INTEGER(11), i INT8 SIGNED, j SERIAL,
  k TINYINT(1) UNSIGNED, l INT ZEROFILL, m INT(0) ZEROFILL, n TINYINT(1) ZEROFILL, o BIGINT UNSIGNED ZEROFILL,
  p DECIMAL, q DEC(5), r NUMERIC(65,30), s FIXED(3,1) UNSIGNED, t DECIMAL(0), u FLOAT(24), v FLOAT(25), w FLOAT4(6,2),
  x FLOAT8, y DOUBLE PRECISION(9,3) ZEROFILL, z REAL, aa BIT, ab BIT(64), ac YEAR(4) UNSIGNED, ad INT COLLATE latin1_bin
);
CREATE TABLE strings (
  a CHAR, b CHARACTER(0), c CHAR VARYING(3), d VARCHARACTER(3), e NCHAR, f NATIONAL CHAR(2), g NVARCHAR(3),
  h NATIONAL CHARACTER VARYING(3), i NCHAR VARCHAR(3), j NCHAR VARYING(3) BINARY, k CHAR(2) BYTE, l CHAR(2) ASCII BINARY,
  m CHAR(2) BINARY UNICODE, n VARCHAR(2) BINARY, o VARCHAR(2) CHARACTER SET binary, p TEXT CHARSET 'binary',
  q CHAR(2) COLLATE `binary`, r CHAR(2) CHAR SET UTF8, s CHAR(2) NOT NULL COLLATE `utf8_bin`, t LONG, u LONG VARCHAR,
  v LONG VARBINARY, w LONG CHAR VARYING CHARSET latin1, x TEXT(63), y TEXT(64), z TEXT(255) CHARSET latin1, aa TEXT(0),
  ab BLOB(255), ac BLOB(256), ad BLOB(65536), ae BLOB(4294967295), af BINARY, ag JSON, ah TEXT CHARSET utf16
);
-- Not on MySQL 5.7
CREATE TABLE bare_binary (a CHAR(2) COLLATE binary);
CREATE TABLE shapes (
  a GEOMETRY, b POINT NOT NULL /*!80003 SRID 4326 */, c LINESTRING, d POLYGON, e MULTIPOINT, f MULTILINESTRING, g MULTIPOLYGON,
  h GEOMETRYCOLLECTION, /*!80011 i GEOMCOLLECTION, */ SPATIAL INDEX (b)
);
CREATE TABLE labels (
  a ENUM('a\\b', 'c''d', "e""f", 'g\nh', 'k\%', 'l\qm', ' n  ', '', 'é', '😀', '?x', x'6f', 0b1110000),
  b SET('é', '€', x'f1') CHARSET latin1, c ENUM('a ', 'b') CHARSET binary, d ENUM('да') CHARSET cp1251,
  e ENUM('男', '女') CHARSET gbk, f ENUM('ab ', 'é') CHARSET utf16, g ENUM(')', '/* x */', '-- y', '#')
);
-- Not on MySQL 5.7
CREATE TABLE label_with_nul (a ENUM('i\0j'));
-- Not on MariaDB
CREATE TABLE hexadecimal_number (a INT DEFAULT x'10');
CREATE TABLE years (a YEAR DEFAULT 1, b YEAR DEFAULT '70', c YEAR DEFAULT '0', d YEAR DEFAULT 0, e YEAR DEFAULT 2024);
CREATE TABLE defaults (
  a ENUM('5','x','1') DEFAULT 1, b SET('a','B','c') DEFAULT 'c,b', c ENUM('a','b') DEFAULT 'B ', d BIT(9) DEFAULT 'a',
  e BIT(9) DEFAULT 5, f INT DEFAULT 0x10, g BINARY(4) DEFAULT 'a', h VARBINARY(4) DEFAULT x'ff00', i CHAR(4) DEFAULT 'a ',
  j VARCHAR(4) DEFAULT '😀', k VARCHAR(9) DEFAULT 1.50, l VARBINARY(3) DEFAULT 12, m DECIMAL(5,2) DEFAULT -.5,
  n INT DEFAULT FALSE, o VARCHAR(9) DEFAULT 'a' "b" 'c', p CHAR(2) DEFAULT N'é',
  /*!80013 q INT DEFAULT (1 + (2)), r JSON DEFAULT (JSON_ARRAY(')')), */
  s DATETIME(3) DEFAULT NOW(3) ON UPDATE CURRENT_TIMESTAMP(3), t SET('a','b') DEFAULT 'b',
  u TIMESTAMP NULL DEFAULT NULL, v TIME DEFAULT '-01:02:03', w DOUBLE DEFAULT -1.5E-3, x VARBINARY(3) DEFAULT _binary 'a\0',
  y CHAR(36) /*!80013 DEFAULT (UUID()) */ COMMENT 'it''s \\ é', z SET('a') NOT NULL DEFAULT ''
);
ALTER TABLE defaults ALTER a SET DEFAULT 'x', ALTER COLUMN b DROP DEFAULT, ALTER f SET DEFAULT -1, ALTER g SET DEFAULT 0x01;

-- Comments, quoting and names that look like something else.
/* app:migrate */ CREATE /*!32312 TABLE */ /*+ hint */ `odd ``name`` .` ( # to the end
  `select` INT, -- so is this
  1e INT, 2x3 INT, $a INT, _b INT, 名前 INT, comment INT, `key` INT, charset INT, first INT, enforced INT, x INT, n INT,
  `it's` INT /*!50100 UNSIGNED */ /*!99999 NOT NULL */ /*M! ZEROFILL */
);
-- Not on MySQL 5.7
CREATE TABLE nested_comment (a INT /*!99999 NOT NULL /* inner */ */);
-- Not on MySQL 5.7, MySQL 8.0, MariaDB
CREATE TABLE six_digits (a INT /*!080000 COMMENT '*/' */);
-- Not on MySQL 5.7, MySQL 8.0, MySQL 8.4, MariaDB
CREATE TABLE vectors (a VECTOR, b VECTOR(3) NOT NULL);
ALTER TABLE d1.`odd ``name`` .` DROP comment, ADD after INT AFTER first, MODIFY first BIGINT FIRST, DROP enforced;
CREATE TABLE d2.select (a INT);
CREATE TABLE d2.1e5 (LIKE d2.select);
CREATE TABLE `d2` . table2 LIKE numbers;
SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES';
CREATE TABLE "ansi""s" ("a b" REAL, c ENUM('x\', 'y\n') DEFAULT 'x\', KEY ("a b"));
SET sql_mode = '';
CREATE TABLE lax (a VARCHAR(16384), b VARBINARY(70000), c VARCHAR(20000) CHARSET latin1, d VARCHAR(5000000));
ALTER TABLE lax ADD e VARCHAR(20000) CHARSET gbk;
ALTER TABLE lax CONVERT TO CHARACTER SET utf8mb4;
SET explicit_defaults_for_timestamp = OFF;
CREATE TABLE stamps (a TIMESTAMP, b TIMESTAMP(2), c TIMESTAMP NULL, d TIMESTAMP DEFAULT '2001-01-01', e TIMESTAMP AS (a));
ALTER TABLE stamps ADD f TIMESTAMP FIRST;
CREATE TABLE `laid_out_as_printed` (
  `a` timestamp NOT NULL,
  `b` timestamp NOT NULL
) ENGINE=InnoDB;
SET sql_mode = DEFAULT, explicit_defaults_for_timestamp = ON;
-- Not on MySQL 8.0, MySQL 8.4, MySQL 9
SET sql_mode = MAXDB;
CREATE TABLE old_mode (a TIMESTAMP(3) NULL);
SET sql_mode = DEFAULT;

-- As a dump and the usual frameworks write.
CREATE DATABASE /*!32312 IF NOT EXISTS*/ `shop` /*!40100 DEFAULT CHARACTER SET latin1 */ /*!80016 DEFAULT ENCRYPTION='N' */;
CREATE SCHEMA IF NOT EXISTS shop CHARSET ascii;
USE shop;
DROP TABLE IF EXISTS `users`;
CREATE TABLE `users` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `email` varchar(191) COLLATE utf8mb4_unicode_ci NOT NULL,
  `answer` enum('Y','N' /*!80021 ,'?' */) DEFAULT NULL,
  `bio` text,
  PRIMARY KEY (`id`) USING BTREE,
  UNIQUE KEY `users_email_unique` (`email`) COMMENT 'login' KEY_BLOCK_SIZE=0,
  FULLTEXT KEY `bio` (`bio`) /*!50700 WITH PARSER `ngram` */
) ENGINE=InnoDB AUTO_INCREMENT=42 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci ROW_FORMAT=DYNAMIC COMMENT='people';
/*!40000 ALTER TABLE `users` DISABLE KEYS */;
CREATE TABLE IF NOT EXISTS users (other INT);
create table orders (id bigint not null auto_increment, user_id bigint unsigned, note varchar(255), primary key (id)) engine=InnoDB;
alter table orders add constraint FK32ql8ubntj5uh44ph9659tiih foreign key (user_id) references users (id) on delete set null on update no action;
ALTER TABLE `orders` ADD COLUMN `placed` datetime(6) DEFAULT '2024-01-01 00:00:00.000000' NOT NULL;
ALTER TABLE `orders` ALTER COLUMN `placed` DROP DEFAULT;
CREATE INDEX `index_orders_on_user_id_and_placed` USING BTREE ON `orders` (`user_id`, `placed` DESC) ALGORITHM=INPLACE LOCK=NONE;
ALTER TABLE orders DROP FOREIGN KEY FK32ql8ubntj5uh44ph9659tiih /*!80000 , ALTER INDEX index_orders_on_user_id_and_placed INVISIBLE */;
ALTER TABLE orders ADD total integer UNSIGNED NOT NULL CHECK (`total` >= 0), ADD CONSTRAINT positive CHECK (total > 0) /*!80016 NOT ENFORCED */;
-- Not on MySQL 5.7, MariaDB
ALTER TABLE orders ALTER CHECK positive ENFORCED;
-- Not on MySQL 5.7
ALTER TABLE orders DROP CONSTRAINT positive, ADD CONSTRAINT one_note UNIQUE (note), ALGORITHM=COPY, LOCK=SHARED;
-- Not on MySQL 5.7
ALTER TABLE orders DROP CONSTRAINT one_note;
ALTER TABLE orders ADD buyer BIGINT UNSIGNED REFERENCES users (id) MATCH FULL ON DELETE CASCADE;
ALTER TABLE orders ADD twice BIGINT GENERATED ALWAYS AS (total * 2) STORED /*!50700 NOT NULL */, ADD hidden INT /*!80023 INVISIBLE */;
ALTER TABLE orders /*!80013 ADD INDEX ((total + 1)), ADD UNIQUE (id, (LOWER(note))), */ ADD KEY k TYPE BTREE (note(10));
ALTER TABLE orders AUTO_INCREMENT = 9 STATS_PERSISTENT = DEFAULT, ORDER BY id DESC, total;
ALTER TABLE orders;
-- Not on MySQL 5.7, MariaDB
DROP INDEX functional_index_2 ON orders;

-- An online change: build a copy, then swap.
CREATE /* gh-ost */ TABLE `shop`.`_orders_gho` LIKE `shop`.`orders`;
ALTER /* gh-ost */ TABLE `shop`.`_orders_gho` ADD z INT AFTER id, DEFAULT CHARSET utf8mb4, ADD y TEXT;
RENAME /* gh-ost */ TABLE `shop`.`orders` TO `shop`.`_orders_del`, `shop`.`_orders_gho` TO `shop`.`orders`;
TRUNCATE _orders_del;
ALTER TABLE d2.table2 RENAME AS moved_to_the_default_database;
ALTER TABLE d2.select ADD t TEXT, CONVERT TO CHARACTER SET DEFAULT;

-- Character sets.
ALTER DATABASE CHARACTER SET = utf8 COLLATE = utf8_bin;
CREATE TABLE texts (a TINYTEXT, b TEXT CHARSET latin1, c MEDIUMTEXT, d LONGTEXT, e BLOB, f ENUM('é'), g CHAR(2) DEFAULT 'x');
ALTER TABLE texts CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin, ADD h CHAR(1) CHARSET latin1;
ALTER TABLE texts MODIFY a TINYTEXT, MODIFY e LONGBLOB, CONVERT TO CHARSET utf8mb4;
ALTER TABLE texts CONVERT TO CHARSET binary;
ALTER TABLE texts ADD i VARCHAR(3);

-- Automatic names, and their order.
CREATE TABLE names (
  a INT UNIQUE, b INT NOT NULL, `primary` INT UNIQUE, t VARCHAR(9) NOT NULL, KEY (a), UNIQUE (t(3)), UNIQUE (b, a), UNIQUE (B),
  a_name_that_is_longer_than_thirty_bytes INT UNIQUE, UNIQUE (a_name_that_is_longer_than_thirty_bytes, a)
);
-- Not on MariaDB
CREATE TABLE long_names (
  a INT, a_name_of_the_greatest_length_that_the_server_allows_for_columns INT UNIQUE,
  UNIQUE (a_name_of_the_greatest_length_that_the_server_allows_for_columns, a)
);
ALTER TABLE names MODIFY a INT NOT NULL, MODIFY t CHAR(3) NOT NULL, RENAME KEY a TO b, RENAME INDEX b TO a;
CREATE TABLE ranks (a INT UNIQUE, b INT NOT NULL UNIQUE, PRIMARY KEY (a));
ALTER TABLE ranks DROP PRIMARY KEY;

-- What the server writes in place of the statement.
CREATE TABLE copied (extra INT PRIMARY KEY) CHARSET latin1 AS SELECT 1 AS extra, email, 1.5 * id AS computed FROM users;
CREATE TEMPORARY TABLE scratch (a INT, b TEXT);
CREATE TABLE kept LIKE scratch;
DROP TABLES scratch, copied, kept CASCADE;
-- Not on MySQL 5.7, MariaDB
SET sql_generate_invisible_primary_key = ON;
CREATE TABLE keyless (u BIGINT UNSIGNED, FOREIGN KEY (u) REFERENCES users (id));
-- Not on MySQL 5.7, MariaDB
SET sql_generate_invisible_primary_key = OFF;
ALTER TABLE keyless ADD comes_second INT FIRST;

-- Partitions.
SET GLOBAL innodb_file_per_table = ON;
CREATE TABLE parts (id INT, at DATE) PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (9), PARTITION p1 VALUES LESS THAN (99));
ALTER TABLE parts ADD PARTITION (PARTITION p2 VALUES LESS THAN MAXVALUE);
ALTER TABLE parts REORGANIZE PARTITION p1, p2 INTO (PARTITION p1 VALUES LESS THAN MAXVALUE);
ALTER TABLE parts TRUNCATE PARTITION p0, p1;
CREATE TABLE plain LIKE parts;
ALTER TABLE plain ADD x INT REMOVE PARTITIONING;
ALTER TABLE plain DROP x, ALGORITHM = COPY;
ALTER TABLE parts EXCHANGE PARTITION p0 WITH TABLE plain /*!50700 WITHOUT VALIDATION */;
ALTER TABLE parts /*!80000 ALGORITHM = INPLACE, */ DROP PARTITION p0;
ALTER TABLE parts ADD y INT PARTITION BY KEY (id) PARTITIONS 3;
ALTER TABLE parts COALESCE PARTITION 1;

-- Objects that are not tables.
CREATE OR REPLACE VIEW v (n) AS SELECT 1;
ALTER VIEW v AS SELECT 2;
RENAME TABLE v TO w;
DROP VIEW IF EXISTS w, absent;
CREATE TRIGGER stamp BEFORE INSERT ON plain FOR EACH ROW SET NEW.id = 1;
CREATE PROCEDURE p() BEGIN DROP TABLE plain; END;
CREATE FUNCTION f() RETURNS INT DETERMINISTIC RETURN 1;
CREATE EVENT e ON SCHEDULE EVERY 1 YEAR DISABLE DO TRUNCATE plain;
ALTER EVENT e RENAME TO e2;
DROP TRIGGER stamp;
CREATE USER someone IDENTIFIED BY 'x';
-- Not on MySQL 5.7
CREATE ROLE reader;
-- Not on MySQL 5.7
GRANT reader TO someone;
-- Not on MySQL 5.7, MariaDB
SET DEFAULT ROLE ALL TO someone;
-- Not on MariaDB
SET PASSWORD FOR someone = 'y';
RENAME USER someone TO another;
ANALYZE TABLE plain /*!80000 UPDATE HISTOGRAM ON id */;
OPTIMIZE TABLE plain;
FLUSH PRIVILEGES;
USE d1;
DROP DATABASE shop;
