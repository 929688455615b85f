//! What the spec and the Secrets together say about connecting. Errors name a value's place, and quote none of it.

use changefeed_crds::settings::{Sasl, SaslMechanism, SecretPlace};
use changefeed_model::{Fault, Reason, Result, Secrets};
use rdkafka::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::{Cluster, Side};

/// Deliberately not `Debug`, like its parts.
#[derive(Clone, PartialEq)]
pub(crate) struct Access {
    pub(crate) side: Side,
    pub(crate) uses_tls: bool,
    pub(crate) verifies: bool,
    /// Without one, the public authorities are trusted.
    pub(crate) ca: Option<Found>,
    pub(crate) identity: Option<Identity>,
    pub(crate) login: Option<Login>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Identity {
    pub(crate) cert: Found,
    pub(crate) key: Found,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Login {
    pub(crate) mechanism: SaslMechanism,
    /// With OAuth, these are the client's id and secret.
    pub(crate) name: String,
    /// For errors. A key that the spec names may hold anything, so it stands in for its value.
    pub(crate) shown_name: String,
    pub(crate) password: Found,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Found {
    /// In words.
    pub(crate) place: String,
    pub(crate) text: String,
}

impl Access {
    pub(crate) fn read(settings: &Cluster, secrets: &dyn Secrets) -> Result<Self> {
        let Cluster { side, credentials: places, security, .. } = settings;
        let ca = Found::optional(secrets, &places.ca)?.map(Found::with_certificates).transpose()?;
        let identity = if security.tls == Some(false) { None } else { Identity::read(settings, secrets)? };
        let login = security.sasl.as_ref().map(|sasl| Login::read(sasl, settings, secrets)).transpose()?;
        // Either would otherwise connect with less than its author meant.
        if login.is_none() {
            if let Some(password) = Found::optional(secrets, &places.password)? {
                return Err(password.invalid("is not used, since the feed has no sasl-mechanism").with_remedy(format!(
                    "Set {side}.kafka-config.sasl-mechanism to the listener's: plain, scram-sha-256, scram-sha-512 or \
                     oauthbearer. To take only certificates from this Secret, name it in {side}.credentials instead."
                )));
            }
            if let (Some(secret), None, None) = (places.secrets().next(), &ca, &identity) {
                let message = format!("Secret {secret} has no key that the feed uses for Kafka");
                return Err(Fault::new(Reason::ErrSecretInvalid, message).with_remedy(format!(
                    "Give it ca.crt, or tls.crt and tls.key, or a password; name other keys in {side}.credentials; or \
                     remove {side}.secret."
                )));
            }
        }
        let uses_tls = security.tls.unwrap_or(ca.is_some() || identity.is_some());
        Ok(Self { side: *side, uses_tls, verifies: !security.skips_verification, ca, identity, login })
    }

    /// A Secret that loses its certificates must not turn TLS off.
    pub(crate) fn may_follow(&self, earlier: &Self) -> Result<()> {
        if self.uses_tls || !earlier.uses_tls {
            return Ok(());
        }
        let message = "the Secret for Kafka has lost its certificates, which would turn TLS off";
        Err(Fault::new(Reason::ErrSecretInvalid, message)
            .with_remedy("Put them back, or set enable-tls: true for a public CA, or false for no TLS."))
    }

    pub(crate) fn configure(&self, config: &mut ClientConfig) {
        let protocol = match (self.login.is_some(), self.uses_tls) {
            (false, false) => "plaintext",
            (false, true) => "ssl",
            (true, false) => "sasl_plaintext",
            (true, true) => "sasl_ssl",
        };
        config.set("security.protocol", protocol);
        if let Some(Login { mechanism, name, password, .. }) = &self.login {
            config.set("sasl.mechanisms", mechanism.as_str());
            if *mechanism != SaslMechanism::OauthBearer {
                config.set("sasl.username", name).set("sasl.password", &password.text);
            }
        }
        if !self.uses_tls {
            return;
        }
        config
            .set("enable.ssl.certificate.verification", self.verifies.to_string())
            .set("ssl.endpoint.identification.algorithm", if self.verifies { "https" } else { "none" });
        if let Some(ca) = &self.ca {
            config.set("ssl.ca.pem", &ca.text);
        } else if ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().all(|name| std::env::var_os(name).is_none()) {
            // OpenSSL heeds those two. Without them it looks in a folder of its own, which the image lacks.
            config.set("ssl.ca.location", "probe");
        }
        if let Some(Identity { cert, key }) = &self.identity {
            config.set("ssl.certificate.pem", &cert.text).set("ssl.key.pem", &key.text);
        }
    }

    /// For a client that could not be made, if that is for what only OpenSSL finds wrong with a certificate or a key.
    pub(crate) fn unusable(&self, complaint: &str) -> Option<Fault> {
        let (cert, key) = self.identity.as_ref().map(|Identity { cert, key }| (cert, key)).unzip();
        let (found, problem) = if complaint.contains("ssl.ca.pem") {
            (self.ca.as_ref()?, "holds a certificate that cannot be used")
        } else if complaint.contains("ssl.certificate.pem") {
            (cert?, "holds a certificate that cannot be used")
        } else if complaint.contains("key values mismatch") || complaint.contains("Private key check") {
            return Some(key?.invalid(&format!("does not belong to the certificate in {}", cert?.place)));
        } else {
            (key.filter(|_| complaint.contains("ssl.key.pem"))?, "holds a key that cannot be used")
        };
        Some(found.invalid(&format!("{problem}: {complaint}")))
    }

    pub(crate) fn warning(&self, settings: &Cluster) -> Option<String> {
        let mechanism = self.login.as_ref()?.mechanism;
        let is_readable = matches!(mechanism, SaslMechanism::Plain | SaslMechanism::OauthBearer);
        (is_readable && !self.uses_tls && settings.security.tls.is_none()).then(|| {
            let mechanism = mechanism.as_str();
            format!(
                "{mechanism} sends its credential to Kafka unencrypted. Set enable-tls: true, or false to accept that."
            )
        })
    }
}

impl Identity {
    fn read(settings: &Cluster, secrets: &dyn Secrets) -> Result<Option<Self>> {
        let (cert, key) = (&settings.credentials.cert, &settings.credentials.key);
        if Found::optional(secrets, cert)?.is_none() && Found::optional(secrets, key)?.is_none() {
            return Ok(None);
        }
        let cert = Found::required(secrets, settings.side, cert, "cert")?.with_certificates()?;
        let key = Found::required(secrets, settings.side, key, "key")?;
        match key.private_key() {
            Some(_) => Ok(Some(Self { cert, key })),
            None => Err(key.invalid("holds no private key in PEM, or one that is encrypted")),
        }
    }
}

impl Login {
    fn read(sasl: &Sasl, settings: &Cluster, secrets: &dyn Secrets) -> Result<Self> {
        let password =
            Found::required(secrets, settings.side, &settings.credentials.password, "password")?.not_empty()?;
        let (name, named_place) = match (&sasl.name, &settings.credentials.username) {
            (Some(name), _) => (name.clone(), None),
            (None, place) => {
                let key = if sasl.oauth.is_some() { "sasl-oauth-client-id" } else { "sasl-user" };
                let or_in_spec = |fault: Fault| {
                    let remedy = format!(
                        "Set {}.kafka-config.{key}, or put the name in the Secret: {}",
                        settings.side,
                        fault.remedy()
                    );
                    fault.with_remedy(remedy)
                };
                let found =
                    Found::required(secrets, settings.side, place, "username").map_err(or_in_spec)?.not_empty()?;
                (found.text, place.as_ref().is_some_and(|place| place.is_named).then_some(found.place))
            }
        };
        let shown_name = named_place.map_or_else(|| format!("{name:?}"), |place| format!("<{place}>"));
        Ok(Self { mechanism: sasl.mechanism, name, shown_name, password })
    }

    /// What to do when it is refused.
    pub(crate) fn remedy(&self) -> String {
        let Found { place, text } = &self.password;
        let hint = if text.ends_with('\n') { " It ends in a line break, which counts as part of it." } else { "" };
        format!("Correct the name, or the {place}.{hint} The feed goes on by itself.")
    }
}

impl Found {
    fn optional(secrets: &dyn Secrets, place: &Option<SecretPlace>) -> Result<Option<Self>> {
        let Some((bytes, at)) = secrets.at(place.as_ref())?.zip(place.as_ref()) else { return Ok(None) };
        let place = format!("{} of Secret {}", at.keys.join(" or "), at.secret);
        match String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) {
            Some(text) => Ok(Some(Self { place, text })),
            None => Err(Fault::new(Reason::ErrSecretInvalid, format!("{place} is not UTF-8 text"))),
        }
    }

    /// `name` is its key in `credentials`.
    fn required(secrets: &dyn Secrets, side: Side, place: &Option<SecretPlace>, name: &str) -> Result<Self> {
        let named = place.clone().map(|place| SecretPlace { is_named: true, ..place });
        Self::optional(secrets, &named)?.ok_or_else(|| {
            Fault::new(Reason::ErrSecretMissing, format!("no Secret is named for Kafka's {name}"))
                .with_remedy(format!("Name one in {side}.credentials.{name} or {side}.secret."))
        })
    }

    fn not_empty(self) -> Result<Self> {
        if self.text.is_empty() { Err(self.invalid("is empty")) } else { Ok(self) }
    }

    fn with_certificates(self) -> Result<Self> {
        match CertificateDer::pem_slice_iter(self.text.as_bytes()).collect::<Result<Vec<_>, _>>() {
            Ok(certificates) if !certificates.is_empty() => Ok(self),
            Ok(_) => Err(self.invalid("holds no certificate in PEM")),
            Err(_) => Err(self.invalid("holds PEM that is damaged")),
        }
    }

    pub(crate) fn certificates(&self) -> Vec<CertificateDer<'static>> {
        CertificateDer::pem_slice_iter(self.text.as_bytes()).flatten().collect()
    }

    pub(crate) fn private_key(&self) -> Option<PrivateKeyDer<'static>> {
        PrivateKeyDer::from_pem_slice(self.text.as_bytes()).ok()
    }

    fn invalid(&self, problem: &str) -> Fault {
        Fault::new(Reason::ErrSecretInvalid, format!("{} {problem}", self.place))
    }
}
