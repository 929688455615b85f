//! Taking rights away from clients, all of which are `User:ANONYMOUS`.

use anyhow::{Result, ensure};

use super::Kafka;
use super::wire::Request;
use crate::wait::{PATIENCE, eventually};

const DESCRIBE_ACLS: i16 = 29;
const CREATE_ACLS: i16 = 30;
const DELETE_ACLS: i16 = 31;
const ALL_OPERATIONS: u8 = 2;
const DENY: u8 = 2;
const ALLOW: u8 = 3;

#[derive(Clone, Copy, Debug)]
pub enum AclResource<'a> {
    /// A topic, which need not exist, or `*`.
    Topic(&'a str),
    /// Covers the broker's own settings.
    Cluster,
}

#[derive(Clone, Copy, Debug)]
pub enum AclOperation {
    Read = 3,
    Write = 4,
    Create = 5,
    Delete = 6,
    Describe = 8,
    DescribeConfigs = 10,
    AlterConfigs = 11,
}

impl Kafka {
    /// Denies one operation, to the test's own helpers too, and leaves the others allowed. Needs
    /// [`super::KafkaOptions::authorizer`].
    pub async fn deny(&self, resource: AclResource<'_>, operation: AclOperation) -> Result<()> {
        // A resource that has any ACL allows only what its ACLs allow.
        for (operation, permission) in [(ALL_OPERATIONS, ALLOW), (operation as u8, DENY)] {
            let request = Request::new(CREATE_ACLS, 1).array_of(1);
            let request = with_acl(request, resource, operation, permission);
            request.send(&self.address()).await?.only_result()?;
        }
        self.wait_for_denial(resource, operation, true).await
    }

    /// Undoes [`Kafka::deny`].
    pub async fn allow(&self, resource: AclResource<'_>, operation: AclOperation) -> Result<()> {
        let request = Request::new(DELETE_ACLS, 1).array_of(1);
        let request = with_acl(request, resource, operation as u8, DENY);
        request.send(&self.address()).await?.only_result()?;
        self.wait_for_denial(resource, operation, false).await
    }

    /// The controller answers before the broker has heard of the change.
    async fn wait_for_denial(&self, resource: AclResource<'_>, operation: AclOperation, wanted: bool) -> Result<()> {
        eventually("the broker to apply the ACL", PATIENCE, async || {
            let request = Request::new(DESCRIBE_ACLS, 1);
            let request = with_acl(request, resource, operation as u8, DENY);
            let mut response = request.send(&self.address()).await?;
            response.no_error()?;
            let denied = response.int32()? > 0;
            ensure!(denied == wanted, "denied is {denied}");
            Ok(())
        })
        .await
    }
}

/// Adds an ACL, or a filter that matches exactly that ACL: they have the same form.
fn with_acl(request: Request, resource: AclResource<'_>, operation: u8, permission: u8) -> Request {
    const LITERAL_NAME: u8 = 3;
    let (resource_type, name) = match resource {
        AclResource::Topic(name) => (2, name),
        AclResource::Cluster => (4, "kafka-cluster"),
    };
    request
        .int8(resource_type)
        .string(name)
        .int8(LITERAL_NAME)
        .string("User:ANONYMOUS")
        .string("*")
        .int8(operation)
        .int8(permission)
}
