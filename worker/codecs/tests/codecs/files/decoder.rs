//! What the reader of data files gives, and what it refuses.

use super::Files;
use crate::support::feed::{KEYED, orders};

const ROW: &str = r#""I","orders","shop",1,"a",5"#;

#[test]
fn the_two_records_of_an_update_are_one_event() {
    let files = Files::csv(|csv| (csv.include_commit_ts, csv.output_old_value) = (true, true));
    let file = "\"D\",\"orders\",\"shop\",7,true,1,\"\\N\",5\r\n\"I\",\"orders\",\"shop\",7,true,1,\\N,6\n";
    let expected = concat!(
        r#"{"type":"row","op":"update","schema":"shop","table":"orders","commit_ts":7,"start_ts":7,"key":{"id":1},"#,
        r#""before":{"id":1,"note":"\\N","total":5},"after":{"id":1,"note":null,"total":6}}"#
    );
    assert_eq!(files.read(&orders(KEYED), file).unwrap(), [expected]);
}

#[test]
fn a_damaged_file_is_refused_with_the_place_and_the_cause() {
    let (plain, old) = (Files::csv(|_| {}), Files::csv(|csv| csv.output_old_value = true));
    let (unquoted, headed) = (Files::csv(|csv| csv.quote = None), Files::csv(|csv| csv.output_field_header = true));
    let half = |operation| format!("\"{operation}\",\"orders\",\"shop\",true,1,\"a\",5\n");
    for (files, file, expected) in [
        (&plain, format!("{ROW}\n{ROW}"), "the file ends inside record 2"),
        (&plain, format!("{ROW}\n\"I\n"), "the file ends inside record 2"),
        (&plain, format!("{ROW}\n{ROW},6\n"), "in record 2, a record has 7 fields where its schema file calls for 6"),
        (&plain, format!("{ROW}x\n"), r#"the value of "total" does not suit its type"#),
        (&plain, ROW.replace("\"a\"", "NULL") + "\n", r#"the value of "note" does not suit its type"#),
        (&plain, format!("{ROW}\"\"\n"), "a field has a quote, and does not start with one"),
        (&plain, ROW.replace("\"a\"", "\"a\"b") + "\n", "no delimiter follows a closing quote"),
        (&plain, ROW.replace('I', "X") + "\n", r#"unknown operation "X""#),
        (&plain, ROW.replace("\"shop\"", r"\N") + "\n", "field 3 is NULL"),
        (&unquoted, "I,orders,shop,1,a,5\\\n".into(), "a record ends in a backslash"),
        (&headed, format!("{ROW}\n"), r#"the header lacks "ticdc-meta$operation""#),
        (&old, half("D"), "in record 1, an update has only one of its two records"),
        (&old, half("I"), "in record 1, an update has only one of its two records"),
        (&old, half("D").repeat(2), "in record 2, an update has only one of its two records"),
        (&old, half("I").replace("true", "1"), "is-update is neither true nor false"),
        (&Files::canal(), "{\"id\":0\n".into(), "in record 1, the value is not canal-json"),
    ] {
        let error = files.read(&orders(KEYED), &file).unwrap_err().to_string();
        assert!(error.contains(expected), "{file:?}: {error}");
    }
}
