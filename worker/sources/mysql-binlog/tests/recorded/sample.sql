-- sample.binlog is the first file that MySQL 8.4.2, with GTIDs on, wrote for this script.
RESET BINARY LOGS AND GTIDS;
SET NAMES utf8mb4, time_zone = '+00:00';
CREATE DATABASE shop CHARSET utf8mb4;
USE shop;
CREATE TABLE sample (
  id INT PRIMARY KEY, medium MEDIUMINT, big BIGINT UNSIGNED, f FLOAT, d DOUBLE, price DECIMAL(20,10), bits BIT(9),
  y YEAR, day DATE, span TIME(3), wall DATETIME(6), instant TIMESTAMP(1), code CHAR(70), western VARCHAR(9) CHARSET latin1,
  wide TEXT CHARSET utf16, padded BINARY(4), raw BLOB, colour ENUM('red','blue'), flags SET('x','y'), doc JSON
);
SET gtid_next = 'AUTOMATIC:batch';
INSERT INTO sample VALUES (
  1, -1, 18446744073709551615, 1.5, -2.25, -1234567890.05, 257,
  0, '2024-02-29', '-300:10:20.005', '9999-12-31 23:59:59.999999', '1970-01-01 00:00:01.5', 'añb', '€é',
  '😀', x'AB', x'00FF', 'blue', 'x,y',
  JSON_OBJECT('p', 19.90, 'dd', DATE'2024-02-29', 'a', JSON_ARRAY(1, 70000, 1e-20, NULL, 'q"', x'01', TIME'-01:02:03'))
);
SET gtid_next = 'AUTOMATIC';
INSERT INTO sample (id) VALUES (2), (3);
SET GLOBAL binlog_row_metadata = FULL;
UPDATE sample SET medium = 7 WHERE id = 1;
SET GLOBAL binlog_row_metadata = MINIMAL;
SET binlog_row_image = MINIMAL, binlog_row_value_options = PARTIAL_JSON;
UPDATE sample SET doc = JSON_SET(doc, '$.a[0]', 2) WHERE id = 1;
DELETE FROM sample;
FLUSH BINARY LOGS;
