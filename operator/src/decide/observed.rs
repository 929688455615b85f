//! The objects that belong to a feed, as the watches have delivered them.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::api::ObjectMeta;

use super::objects;
use super::roll::{Marks, Pace};

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub config_map: Option<Arc<ConfigMap>>,
    pub cleanup_job: Option<Arc<Job>>,
    /// By their numbers, whether or not the spec still asks for them.
    pub workers: Vec<Member>,
    pub pace: Pace,
}

/// The objects of one worker.
#[derive(Clone, Debug, Default)]
pub struct Member {
    pub deployment: Option<Arc<Deployment>>,
    /// Its pods of any spec that have not finished, terminating ones included.
    pub pods: Vec<Arc<Pod>>,
    pub applied: Option<Applied>,
}

/// The operator's last write to a Deployment. The API server and webhooks fill in and rewrite fields, so the stored
/// object cannot be compared with the wanted one. Its generation tells whether anyone has changed it since.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Applied {
    pub version: Version,
    pub uid: Option<String>,
    pub generation: Option<i64>,
}

/// What tells one wanted Deployment from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub digest: String,
    pub layout: Option<String>,
    pub marks: Marks,
}

impl Observed {
    pub fn worker(&self, index: u32) -> &Member {
        static ABSENT: Member = Member { deployment: None, pods: Vec::new(), applied: None };
        self.workers.get(index as usize).unwrap_or(&ABSENT)
    }

    pub fn members(&self) -> impl DoubleEndedIterator<Item = (u32, &Member)> {
        self.workers.iter().enumerate().map(|(index, member)| (index as u32, member))
    }

    /// Whether some worker runs, or is about to.
    pub fn has_worker(&self) -> bool {
        self.workers.iter().any(|member| member.wants_pod() || !member.pods.is_empty())
    }
}

impl Member {
    /// Our own write counts even before the watch has delivered it.
    pub fn wants_pod(&self) -> bool {
        let replicas = self.deployment.as_ref().and_then(|deployment| deployment.spec.as_ref()?.replicas);
        self.applied.is_some() || replicas.is_some_and(|count| count > 0)
    }

    /// That of the pods which the stored Deployment makes.
    pub fn deployed_digest(&self) -> Option<&str> {
        objects::digest(self.template()?)
    }

    /// That of the pods which the Deployment makes, as last written.
    pub fn layout(&self) -> Option<&str> {
        match &self.applied {
            Some(applied) => applied.version.layout.as_deref(),
            None => objects::layout(self.template()?),
        }
    }

    pub fn has_deployment(&self, version: &Version) -> bool {
        let (Some(deployment), Some(applied)) = (&self.deployment, &self.applied) else { return false };
        // A lower generation means that the watch has yet to deliver our own write.
        applied.version == *version
            && applied.uid == deployment.metadata.uid
            && applied.generation >= deployment.metadata.generation
    }

    fn template(&self) -> Option<&ObjectMeta> {
        self.deployment.as_ref()?.spec.as_ref()?.template.metadata.as_ref()
    }
}
