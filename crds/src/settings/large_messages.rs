//! Resolves `spec.sink.kafka-config.large-message-handle`.

use super::{ClaimCheckSettings, LargeMessages, Protocol, SpecError, StoreAddress, Volume, reference, store, syntax};
use crate::resource::{LargeMessageHandle, LargeMessageOption, Sink};

pub(crate) const NOT_IN_AVRO: &str =
    "must be none with the protocols avro and debezium-avro, whose schemas have no place for a stub";
pub(crate) const NEEDS_EXTENSION: &str = "needs enable-tidb-extension with the protocol canal-json, to mark a stub";
pub(crate) const NO_RAW_VALUE: &str =
    "cannot be used with open-protocol, whose values cannot be read without their keys";
pub(crate) const NEEDS_STORE: &str = "is required with large-message-handle-option: claim-check";
pub(crate) const NOT_MOUNTABLE: &str = "needs a claim-check-storage-uri such as file:///mnt/claims: a folder under \
    /mnt/, whose names have only letters, digits, '.', '_' and '-', and do not start with a dot";
pub(crate) const NEEDS_VOLUME: &str = "is required with a file:// store, whose claims would otherwise vanish with the \
    pod; name a PersistentVolumeClaim, or use an object store";

/// Refuses claims in a folder that no volume keeps.
pub(super) fn check_for_pod(large_messages: &LargeMessages, volume: Option<&Volume>) -> Result<(), SpecError> {
    match (large_messages, volume) {
        (LargeMessages::ClaimCheck(ClaimCheckSettings { store: StoreAddress::Folder { .. }, .. }), None) => {
            Err(invalid("claim-check-volume", NEEDS_VOLUME))
        }
        _ => Ok(()),
    }
}

fn field(key: &str) -> String {
    format!("spec.sink.kafka-config.large-message-handle.{key}")
}

fn invalid(key: &str, problem: &str) -> SpecError {
    SpecError::new(field(key), problem)
}

pub(super) fn resolve(
    protocol: &Protocol,
    sink: &Sink,
    warnings: &mut Vec<String>,
) -> Result<(LargeMessages, Option<Volume>), SpecError> {
    let spec = sink.kafka_config.as_ref().and_then(|config| config.large_message_handle.clone()).unwrap_or_default();
    let option = spec.large_message_handle_option.unwrap_or_default();
    if option != LargeMessageOption::None {
        check_stubs(protocol)?;
    }
    // Checked even if unused, as the API server checks them.
    let store = spec.claim_check_storage_uri.as_deref().map(|uri| store::parse(&field("claim-check-storage-uri"), uri));
    let store = store.transpose()?;
    let secret = reference(&field("claim-check-secret"), "Secret", spec.claim_check_secret.as_ref())?;
    let volume = volume(&spec, store.as_ref().map(|(_, address)| address))?;

    let unstored = match option {
        LargeMessageOption::None => LargeMessages::Block,
        LargeMessageOption::HandleKeyOnly => LargeMessages::HandleKeyOnly,
        LargeMessageOption::ClaimCheck => {
            let (uri, store) = store.ok_or_else(|| invalid("claim-check-storage-uri", NEEDS_STORE))?;
            let raw_value = spec.claim_check_raw_value.unwrap_or(false);
            if raw_value && matches!(protocol, Protocol::Open(_)) {
                return Err(invalid("claim-check-raw-value", NO_RAW_VALUE));
            }
            let is_folder = matches!(store, StoreAddress::Folder { .. });
            if is_folder && secret.is_some() {
                warnings.push(format!("{} has no effect with a file:// store", field("claim-check-secret")));
            }
            let secret = secret.filter(|_| !is_folder);
            return Ok((LargeMessages::ClaimCheck(ClaimCheckSettings { uri, store, secret, raw_value }), volume));
        }
    };
    let claim_keys = [
        ("claim-check-storage-uri", store.is_some()),
        ("claim-check-raw-value", spec.claim_check_raw_value.is_some()),
        ("claim-check-secret", secret.is_some()),
        ("claim-check-volume", volume.is_some()),
    ];
    for (key, _) in claim_keys.into_iter().filter(|(_, is_set)| *is_set) {
        warnings.push(format!("{} has no effect without large-message-handle-option: claim-check", field(key)));
    }
    Ok((unstored, None))
}

/// Fails unless the protocol can mark a message as a stub.
fn check_stubs(protocol: &Protocol) -> Result<(), SpecError> {
    let problem = match protocol {
        Protocol::Avro(_) | Protocol::DebeziumAvro(..) => NOT_IN_AVRO,
        Protocol::CanalJson(canal) if !canal.enable_tidb_extension => NEEDS_EXTENSION,
        _ => return Ok(()),
    };
    Err(invalid("large-message-handle-option", problem))
}

fn volume(spec: &LargeMessageHandle, store: Option<&StoreAddress>) -> Result<Option<Volume>, SpecError> {
    let name = reference(&field("claim-check-volume"), "PersistentVolumeClaim", spec.claim_check_volume.as_ref())?;
    let is_mountable = spec.claim_check_storage_uri.as_deref().is_some_and(syntax::is_mounted_folder);
    match (name, store) {
        (None, _) => Ok(None),
        (Some(name), Some(StoreAddress::Folder { path })) if is_mountable => {
            Ok(Some(Volume { name, path: path.clone() }))
        }
        (Some(_), _) => Err(invalid("claim-check-volume", NOT_MOUNTABLE)),
    }
}
