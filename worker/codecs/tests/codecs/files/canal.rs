//! `canal-json` as lines, and what neither protocol writes into a data file.

use changefeed_crds::settings::CodecSettings;
use changefeed_model::{Ddl, DdlKind, Messages, RowOp};

use super::Files;
use crate::support::feed::{KEYED, UPDATE, orders};
use crate::support::{NOW, TRANSACTION};

#[test]
fn a_line_is_the_message_of_a_topic_and_the_terminator() {
    let (files, table) = (Files::canal(), orders(KEYED));
    let topic = files.feed().with(|codec| *codec = CodecSettings::default());
    let message = topic.row(&table, RowOp::Update, &UPDATE);
    let line = files.lines(&table, RowOp::Update, &UPDATE);
    assert_eq!(line, format!("{}\r\n", message.text()));
    assert_eq!(files.read(&table, line.repeat(2)).unwrap(), [topic.read(&message), topic.read(&message)]);
    assert_eq!((files.format().extension(), files.format().header(&table)), ("json", vec![]));

    let files = files.with(|lines| lines.terminator = "\n".into());
    assert_eq!(files.lines(&table, RowOp::Update, &UPDATE), format!("{}\n", message.text()));
}

#[test]
fn statements_and_watermarks_are_no_lines_and_no_loss() {
    let truncate = Ddl::new(DdlKind::TruncateTable, orders(KEYED).name.clone(), "TRUNCATE orders".into());
    for files in [Files::canal(), Files::csv(|_| {})] {
        let (mut encoder, mut out) = (files.feed().encoder(), Messages::default());
        encoder.ddl(&TRANSACTION, &truncate, NOW, &mut out).unwrap();
        encoder.watermark(TRANSACTION.commit_ts, NOW, &mut out);
        encoder.heartbeat(NOW, &mut out);
        assert_eq!((out.iter().len(), encoder.warnings()), (0, vec![]));
    }
}
