//! The numbers of the server's errors.

pub const TOO_MANY_CONNECTIONS: u16 = 1040;
pub const DATABASE_ACCESS_DENIED: u16 = 1044;
pub const ACCESS_DENIED: u16 = 1045;
pub const UNKNOWN_DATABASE: u16 = 1049;
pub const UNKNOWN_TABLE: u16 = 1051;
pub const SHUTTING_DOWN: u16 = 1053;
pub const UNKNOWN_COLUMN: u16 = 1054;
pub const DUPLICATE_KEY: u16 = 1062;
pub const UNKNOWN_CONNECTION: u16 = 1094;
pub const KILL_DENIED: u16 = 1095;
pub const HOST_BLOCKED: u16 = 1129;
pub const HOST_NOT_ALLOWED: u16 = 1130;
pub const TABLE_ACCESS_DENIED: u16 = 1142;
pub const COLUMN_ACCESS_DENIED: u16 = 1143;
pub const NO_SUCH_TABLE: u16 = 1146;
pub const PACKET_TOO_LARGE: u16 = 1153;
pub const TOO_MANY_USER_CONNECTIONS: u16 = 1203;
pub const LOCK_WAIT_TIMEOUT: u16 = 1205;
pub const DEADLOCK: u16 = 1213;
pub const USER_LIMIT_REACHED: u16 = 1226;
pub const PRIVILEGE_NEEDED: u16 = 1227;
/// Mostly `read_only`.
pub const OPTION_PREVENTS: u16 = 1290;
pub const INTERRUPTED: u16 = 1317;
pub const PLUGIN_NOT_LOADED: u16 = 1524;
pub const TOO_MANY_TRANSACTIONS: u16 = 1637;
pub const ACCESS_DENIED_WITHOUT_PASSWORD: u16 = 1698;
pub const READ_ONLY_TRANSACTION: u16 = 1792;
pub const PASSWORD_MUST_CHANGE: u16 = 1820;
pub const READ_ONLY_MODE: u16 = 1836;
pub const PASSWORD_EXPIRED: u16 = 1862;
pub const MARIADB_CONNECTION_KILLED: u16 = 1927;
pub const ACCOUNT_LOCKED: u16 = 3118;
pub const TLS_REQUIRED: u16 = 3159;
pub const SESSION_KILLED: u16 = 3169;
pub const LOCKED_BY_FAILED_LOGINS: u16 = 3955;
pub const IDLE_TOO_LONG: u16 = 4031;
pub const MARIADB_USER_BLOCKED: u16 = 4150;
pub const MARIADB_ACCOUNT_LOCKED: u16 = 4151;

pub const DISK_FULL: [u16; 2] = [1021, 1114];
/// Conflicts between transactions, a changed schema, and parts of the cluster that are busy or away.
pub const TIDB_TRY_AGAIN: [u16; 10] = [8002, 8022, 8027, 8028, 9001, 9002, 9003, 9004, 9005, 9007];
