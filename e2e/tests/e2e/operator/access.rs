//! Who may do what: namespace-only installs, the roles for people, and the network policies.

use anyhow::{Result, ensure};
use changefeed_e2e::{Kubectl, PATIENCE, eventually};
use serde_json::{Value, json};

use super::election::wait_for_role;
use super::stand_in::StandIn;
use super::{FEED, Installation, Namespace, feed};

#[tokio::test]
async fn a_namespace_only_install_keeps_to_its_namespaces_and_guards_their_workers() -> Result<()> {
    let installation = Installation::start().await?;
    let server = &installation.server;
    let (first, second) = (installation.namespace().await?, installation.namespace().await?);
    let other = installation.namespace().await?;
    let watched = format!("watchNamespaces={{{},{}}}", first.name, second.name);
    let egress = r#"networkPolicy.workerEgress=[{"ports": [{"port": 3306}]}]"#;
    installation
        .helm("upgrade", &["--set", &watched, "--set=networkPolicy.enabled=true", "--set-json", egress])
        .await?;
    let ours = "--selector=app.kubernetes.io/name=changefeed";
    assert_eq!(server.list(&["clusterroles,clusterrolebindings", ours]).await?, [Value::Null; 0]);

    for namespace in [&other, &first, &second] {
        namespace.apply_feed(&[]).await?;
    }
    let operator = installation.start_operator_of_chart().await?;
    wait_for_role(&operator, true).await?;
    let worker = StandIn::start(&first).await?;
    first.wait_for_reason("Streaming").await?;
    second.apply_feed(&[("suspend", json!(true))]).await?;
    second.wait_for_reason("Suspended").await?;
    assert_eq!(other.get(&[FEED]).await?["status"]["observedGeneration"], -1);
    assert!(!operator.logs().contains("forbidden"), "{}", operator.logs());
    second.get(&["role/changefeed-view", "role/changefeed-edit", "networkpolicy/changefeed-workers"]).await?;

    // Nothing enforces a policy here, so the API server says which pods its selectors mean.
    let mut replica = server.get(&["deployment/changefeed-operator"]).await?["spec"]["template"].take();
    (replica["apiVersion"], replica["kind"], replica["metadata"]["name"]) = (json!("v1"), json!("Pod"), json!("one"));
    server.apply(&replica.to_string()).await?;
    let policy = first.get(&["networkpolicy/changefeed-workers"]).await?["spec"].take();
    let (rule, port) = (&policy["ingress"][0], &replica["spec"]["containers"][0]["ports"][0]["containerPort"]);
    assert_eq!(selected(&first, "pods", &policy["podSelector"]).await?, [&*worker.pod]);
    assert_eq!(selected(server, "namespaces", &rule["from"][0]["namespaceSelector"]).await?, ["namespace/default"]);
    assert_eq!(selected(server, "pods", &rule["from"][0]["podSelector"]).await?, ["pod/one"]);
    assert_eq!(
        json!([policy["policyTypes"], policy["egress"][0]["ports"][0]["port"]]),
        json!([["Ingress", "Egress"], 3306])
    );
    let template = first.get(&[super::DEPLOYMENT]).await?["spec"]["template"]["spec"].take();
    assert_eq!(rule["ports"][0]["port"], template["containers"][0]["ports"][0]["containerPort"]);
    let policy = server.get(&["networkpolicy/changefeed-operator"]).await?["spec"].take();
    assert_eq!(selected(server, "pods", &policy["podSelector"]).await?, ["pod/one"]);
    assert_eq!(policy["ingress"][0]["ports"][0]["port"], *port);

    // As when a watched namespace has been deleted.
    first.run(&["delete", "rolebinding/changefeed-operator"]).await?;
    drop(operator);
    server.run(&["delete", super::LEASE]).await?;
    let _operator = installation.start_operator_of_chart().await?;
    second.apply_feed(&[]).await?;
    second.wait_for_reason("WorkerPending").await.map(drop)
}

async fn selected(kubectl: &Kubectl, kind: &str, selector: &Value) -> Result<Vec<String>> {
    let labels = selector["matchLabels"].as_object().into_iter().flatten();
    let labels = labels.map(|(key, value)| format!("{key}={value}"));
    let expressions = selector["matchExpressions"].as_array().into_iter().flatten();
    let expressions = expressions.map(|it| format!("{} {} {}", it["key"], it["operator"], it["values"]).to_lowercase());
    let query =
        Vec::from_iter(labels.chain(expressions)).join(",").replace('"', "").replace('[', "(").replace(']', ")");
    Ok(kubectl.run(&["get", kind, "-o=name", "--selector", &query]).await?.lines().map(str::to_owned).collect())
}

#[tokio::test]
async fn a_viewer_reads_and_an_editor_writes_all_but_the_status() -> Result<()> {
    let installation = Installation::shared().await?;
    let namespace = installation.namespace().await?;
    let (viewer, editor) =
        (holder(installation, &namespace, "view").await?, holder(installation, &namespace, "edit").await?);
    let is_forbidden = |outcome: Result<String>| outcome.is_err_and(|error| error.to_string().contains("forbidden"));

    editor.apply(&feed(&[]).to_string()).await?;
    viewer.get(&[FEED]).await?;
    let suspend = json!({"spec": {"suspend": true}});
    assert!(is_forbidden(viewer.patch(FEED, &suspend).await));
    editor.patch(FEED, &suspend).await?;
    assert!(is_forbidden(viewer.run(&["scale", FEED, "--replicas=2"]).await));
    editor.run(&["scale", FEED, "--replicas=2"]).await?;
    assert!(is_forbidden(editor.run(&["patch", FEED, "--subresource=status", "--type=merge", "-p={}"]).await));
    editor.run(&["delete", FEED]).await?;

    for role in ["view", "edit"] {
        let built_in = installation.server.get(&[&format!("clusterrole/{role}")]).await?;
        let selector = &built_in["aggregationRule"]["clusterRoleSelectors"][0];
        let gathered = selected(&installation.server, "clusterroles", selector).await?;
        assert!(gathered.iter().any(|name| name.ends_with(&format!("/changefeed-{role}"))), "{gathered:?}");
    }
    Ok(())
}

async fn holder(installation: &Installation, namespace: &Namespace, role: &str) -> Result<Kubectl> {
    let name = &namespace.name;
    namespace.run(&["create", "serviceaccount", role]).await?;
    let binding = format!("create rolebinding {role} --clusterrole=changefeed-{role} --serviceaccount={name}:{role}");
    namespace.run(&Vec::from_iter(binding.split(' '))).await?;
    let client = installation.server.as_service_account(name, role).await?.in_namespace(name);
    eventually("the binding to apply", PATIENCE, async || {
        ensure!(client.list(&["changefeeds"]).await?.is_empty(), "there is a feed");
        Ok(())
    })
    .await?;
    Ok(client)
}
