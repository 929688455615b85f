//! Reads what a connection needs from the Secrets. Errors name a value's place, and quote none of it.

use changefeed_crds::settings::{SecretPlace, TlsMode};
use changefeed_model::{Fault, Reason, Result, Secrets};
use rustls::RootCertStore;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::endpoint::Endpoint;

/// Deliberately not `Debug`.
pub(crate) struct Credentials {
    pub(crate) username: String,
    pub(crate) password: String,
    /// Never empty.
    pub(crate) authorities: Option<Vec<CertificateDer<'static>>>,
    pub(crate) identity: Option<CertifiedKey>,
}

impl Credentials {
    /// Leaves alone what the feed's TLS mode has no use for.
    pub(crate) fn read(server: &Endpoint) -> Result<Self> {
        let (secrets, places, mode) = (&*server.secrets, &server.credentials, server.tls.mode);
        let username = Found::required(secrets, &places.username)?.text()?;
        let identity = match mode {
            Some(TlsMode::Disabled) => None,
            _ => identity(secrets, &places.cert, &places.key)?,
        };
        // An account that requires a certificate need not have a password.
        let password = match identity {
            Some(_) => Found::optional(secrets, &places.password)?,
            None => Some(Found::required(secrets, &places.password)?),
        };
        let authorities = match mode {
            Some(TlsMode::Disabled | TlsMode::Required) => None,
            // With the public authorities, anyone's certificate would pass.
            Some(TlsMode::VerifyCa) => Some(Found::required(secrets, &places.ca)?),
            None | Some(TlsMode::Preferred | TlsMode::VerifyIdentity) => Found::optional(secrets, &places.ca)?,
        };
        Ok(Self {
            username,
            password: password.map(Found::text).transpose()?.unwrap_or_default(),
            authorities: authorities.map(Found::authorities).transpose()?,
            identity,
        })
    }

    /// The server quotes the user that it refuses. A key that the spec names may hold anything, such as a password.
    pub(crate) fn hide_name(server: &Endpoint, mut fault: Fault) -> Fault {
        let named = server.credentials.username.as_ref().filter(|place| place.is_named);
        // It also shortens a long name, so all up to the host goes.
        while let Some(SecretPlace { secret, keys, .. }) = named
            && let Some((before, rest)) = fault.message.split_once("user '")
        {
            let after = rest.split_once("'@").map_or("", |(_, after)| after);
            fault.message = format!("{before}user <{} of Secret {secret}>@{after}", keys.join(" or "));
        }
        fault
    }
}

fn identity(
    secrets: &dyn Secrets,
    cert: &Option<SecretPlace>,
    key: &Option<SecretPlace>,
) -> Result<Option<CertifiedKey>> {
    if Found::optional(secrets, cert)?.is_none() && Found::optional(secrets, key)?.is_none() {
        return Ok(None);
    }
    let (cert, key) = (Found::required(secrets, cert)?, Found::required(secrets, key)?);
    let private = PrivateKeyDer::from_pem_slice(&key.bytes)
        .map_err(|_| key.invalid("holds no private key in PEM, or one that is encrypted"))?;
    let private = any_supported_type(&private)
        .map_err(|_| key.invalid("is not an RSA key of 2048 to 4096 bits, nor one of P-256, P-384 or Ed25519"))?;
    let identity = CertifiedKey::new(cert.certificates()?, private);
    // Only the server judges the certificate itself, and it takes some that cannot be parsed here, such as X.509 v1.
    if identity.keys_match() == Err(rustls::InconsistentKeys::KeyMismatch.into()) {
        return Err(key.invalid(&format!("does not belong to the certificate in {}", cert.place)));
    }
    Ok(Some(identity))
}

struct Found {
    /// In words.
    place: String,
    bytes: Vec<u8>,
}

impl Found {
    fn optional(secrets: &dyn Secrets, place: &Option<SecretPlace>) -> Result<Option<Self>> {
        let found = secrets.at(place.as_ref())?.zip(place.as_ref());
        Ok(found.map(|(bytes, at)| Self { place: format!("{} of Secret {}", at.keys.join(" or "), at.secret), bytes }))
    }

    fn required(secrets: &dyn Secrets, place: &Option<SecretPlace>) -> Result<Self> {
        let named = place.clone().map(|place| SecretPlace { is_named: true, ..place });
        Self::optional(secrets, &named)?.ok_or_else(|| Fault::new(Reason::ErrSecretMissing, "the spec names no Secret"))
    }

    /// In the protocol a NUL ends a name or a password.
    fn text(self) -> Result<String> {
        let text = str::from_utf8(&self.bytes).ok().filter(|text| !text.contains('\0'));
        text.map(str::to_owned).ok_or_else(|| self.invalid("is not UTF-8 text"))
    }

    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>> {
        match CertificateDer::pem_slice_iter(&self.bytes).collect::<Result<Vec<_>, _>>() {
            Ok(certificates) if !certificates.is_empty() => Ok(certificates),
            Ok(_) => Err(self.invalid("holds no certificate in PEM")),
            Err(_) => Err(self.invalid("holds PEM that is damaged")),
        }
    }

    fn authorities(self) -> Result<Vec<CertificateDer<'static>>> {
        let certificates = self.certificates()?;
        match RootCertStore::empty().add_parsable_certificates(certificates.iter().cloned()) {
            (0, _) => Err(self.invalid("holds no certificate that can be read")),
            _ => Ok(certificates),
        }
    }

    fn invalid(&self, problem: &str) -> Fault {
        Fault::new(Reason::ErrSecretInvalid, format!("{} {problem}", self.place))
    }
}
