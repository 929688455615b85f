//! Sends statements in as few round trips as may be, and holds each answer against what is expected of it.

use changefeed_model::tripwire::{self, Step};
use changefeed_model::{Fault, Reason};
use changefeed_mysql_client::{Batch, Done, Warning};

use super::verdict::{Halt, Miss, Objection};
use crate::checkpoint::Fence;
use crate::rows::{Expect, Statement, digest};
use crate::session::Session;

/// Larger requests save no time, and cost the server memory.
const REQUEST_BYTES: usize = 1 << 20;
/// For a packet's header and its command.
const FRAMING_BYTES: usize = 16;
/// `WARN_DATA_TRUNCATED`, which an ENUM's empty value gives.
const TRUNCATED: u16 = 1265;
/// They say nothing of values: deprecated syntax (two), a statement that is unsafe for a statement-based binlog, and a
/// range optimizer that ran out of memory.
const HARMLESS: [u16; 4] = [1287, 1681, 1592, 3170];

pub fn request_bytes(session: &Session) -> usize {
    REQUEST_BYTES.min(session.facts.max_allowed_packet.saturating_sub(FRAMING_BYTES))
}

/// Sent `singly`, a statement's warnings can be read. Returns the bytes sent, and whether there were harmless warnings.
pub async fn send(
    session: &mut Session,
    fence: &Fence,
    mut statements: &[Statement<'_>],
    singly: bool,
) -> Result<(usize, bool), Miss> {
    let (limit, most_bytes) = (session.facts.max_allowed_packet, request_bytes(session));
    let (mut sent, mut has_warned, mut request) = (0, false, String::new());
    while let Some(first) = statements.first() {
        let mut bytes = first.sql.len();
        if bytes + FRAMING_BYTES > limit {
            return Err(Miss::Objection(Objection::TooLarge { bytes: bytes + FRAMING_BYTES, limit }));
        }
        let fits = |next: &&Statement<'_>| {
            bytes += 1 + next.sql.len();
            !singly && bytes <= most_bytes
        };
        let (now, later) = statements.split_at(1 + statements[1..].iter().take_while(fits).count());
        let sql = if now.len() == 1 { &first.sql } else { joined(now, &mut request) };
        let Batch { done, refusal } = session.try_batch(sql).await?;
        if let Some(refusal) = refusal {
            return Err(refusal.into());
        }
        if done.len() != now.len() {
            let message = format!("the target has answered {} of {} statements", done.len(), now.len());
            return Err(Fault::new(Reason::ErrSinkUnavailable, message).into());
        }
        for (Statement { expect, .. }, done) in now.iter().zip(&done) {
            check(*expect, done)?;
            if matches!(expect, Expect::Epoch) {
                tripwire::pass(Step::RowsWritten);
                fence.verify(session, done).await?;
            }
            let allowed = match *expect {
                Expect::EmptyEnums(count) if done.affected > 0 => count,
                Expect::Advice | Expect::Layout(_) | Expect::Epoch => continue,
                _ => 0,
            };
            if done.warnings > allowed {
                if now.len() > 1 {
                    return Err(Miss::UnreadWarning);
                }
                judge(&session.warnings().await?, done.warnings, allowed)?;
                has_warned = true;
            }
        }
        (sent, statements) = (sent + sql.len(), later);
    }
    Ok((sent, has_warned))
}

fn joined<'a>(statements: &[Statement<'_>], request: &'a mut String) -> &'a String {
    request.clear();
    statements.iter().for_each(|statement| request.extend([&*statement.sql, ";"]));
    request.pop();
    request
}

fn check(expect: Expect<'_>, done: &Done) -> Result<(), Miss> {
    match expect {
        Expect::OneRow if done.affected != 1 => Err(Miss::Objection(Objection::Missing)),
        Expect::Layout(plan) => {
            let shown: Option<Vec<u8>> = done.rows.first().and_then(|row| row.get_opt(1)?.ok());
            let shown = String::from_utf8_lossy(shown.as_deref().unwrap_or_default());
            if plan.describes(&shown) {
                return Ok(());
            }
            let message = format!("{} has been altered on the target", plan.table.name);
            Err(Miss::Halt(Halt { fault: Fault::new(Reason::ErrTargetTable, message), lesson: Some(digest(shown)) }))
        }
        _ => Ok(()),
    }
}

/// Even a note can mean that a value was rounded or cut.
fn judge(warnings: &[Warning], counted: u16, empty_enums: u16) -> Result<(), Miss> {
    let harmful = Vec::from_iter(warnings.iter().filter(|warning| !HARMLESS.contains(&warning.code)));
    let unlisted = usize::from(counted).saturating_sub(warnings.len());
    if harmful.len() + unlisted <= empty_enums.into() {
        return Ok(());
    }
    let words = match harmful.iter().find(|warning| warning.code != TRUNCATED).or(harmful.last()) {
        Some(Warning { code, message, .. }) => format!("it would change a value, with warning {code}: {message}"),
        None => "it gives a warning that max_error_count keeps from being read".to_owned(),
    };
    Err(Miss::Objection(Objection::Refused(words)))
}
