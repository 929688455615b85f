-- What the tools for online changes run, but for the rows that they copy.
CREATE TABLE orders (id BIGINT PRIMARY KEY AUTO_INCREMENT, note VARCHAR(20), UNIQUE (note)) CHARSET latin1;

-- gh-ost keeps a changelog table, and holds the old table's next name with a sentry until the swap.
drop /* gh-ost */ table if exists `d1`.`_orders_ghc`;
create /* gh-ost */ table `d1`.`_orders_ghc` (
  id bigint unsigned auto_increment, last_update timestamp not null DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  hint varchar(64) charset ascii not null, value varchar(4096) charset ascii not null, primary key(id), unique key hint_uidx(hint)
) auto_increment=256 comment='changelog';
create /* gh-ost */ table `d1`.`_orders_gho` like `d1`.`orders`;
alter /* gh-ost */ table `d1`.`_orders_gho` add column total decimal(8,2) not null default 0 after id, engine=innodb;
alter /* gh-ost */ table `d1`.`_orders_gho` AUTO_INCREMENT=1000;
create /* gh-ost */ table `d1`.`_orders_del` (id int auto_increment primary key) engine=InnoDB comment='sentry';
lock /* gh-ost */ tables `d1`.`orders` write, `d1`.`_orders_del` write;
drop /* gh-ost */ table if exists `d1`.`_orders_del`;
unlock /* gh-ost */ tables;
rename /* gh-ost */ table `d1`.`orders` to `d1`.`_orders_del`, `d1`.`_orders_gho` to `d1`.`orders`;
drop /* gh-ost */ table if exists `d1`.`_orders_ghc`;
drop /* gh-ost */ table if exists `d1`.`_orders_del`;

-- pt-online-schema-change builds its copy from SHOW CREATE TABLE, fills it by triggers, and points children at it.
CREATE TABLE items (id INT PRIMARY KEY, order_id BIGINT, CONSTRAINT owner FOREIGN KEY (order_id) REFERENCES orders (id));
CREATE TABLE `d1`.`_orders_new` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `total` decimal(8,2) NOT NULL DEFAULT '0.00',
  `note` varchar(20) DEFAULT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `note` (`note`)
) ENGINE=InnoDB AUTO_INCREMENT=1000 DEFAULT CHARSET=latin1;
ALTER TABLE `d1`.`_orders_new` MODIFY note VARCHAR(40) CHARSET utf8mb4 NOT NULL DEFAULT '';
CREATE TRIGGER `pt_osc_d1_orders_del` AFTER DELETE ON `d1`.`orders` FOR EACH ROW
  BEGIN DECLARE CONTINUE HANDLER FOR 1146 begin end; DELETE IGNORE FROM `d1`.`_orders_new` WHERE id <=> OLD.id; END;
ANALYZE TABLE `d1`.`_orders_new` /* pt-online-schema-change */;
RENAME TABLE `d1`.`orders` TO `d1`.`_orders_old`, `d1`.`_orders_new` TO `d1`.`orders`;
ALTER TABLE `d1`.`items` DROP FOREIGN KEY `owner`, ADD CONSTRAINT `_owner` FOREIGN KEY (`order_id`) REFERENCES `d1`.`orders` (`id`);
DROP TABLE IF EXISTS `d1`.`_orders_old`;
DROP TRIGGER IF EXISTS `d1`.`pt_osc_d1_orders_del`;
