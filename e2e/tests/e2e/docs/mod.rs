//! Every example in the README and in docs/ is given to what would take it, and every link leads somewhere.

mod acceptance;
mod blocks;
mod commands;
mod example;
mod links;
mod objects;
mod page;
mod shell;

use anyhow::Result;
use futures::{StreamExt, stream};
pub use page::Page;

/// What is wrong with a page, each with its line.
async fn mistakes(page: &Page) -> Vec<String> {
    let blocks = stream::iter(&page.blocks).map(async |block| (block.line, blocks::check(block).await));
    let mut outcomes: Vec<_> = blocks.buffered(4).collect().await;
    for (line, code) in &page.spans {
        outcomes.push((*line, commands::check_mention(code).await));
    }
    outcomes.extend(page.links.iter().map(|(line, target)| (*line, links::check(page, target))));
    let failures = outcomes.into_iter().filter_map(|(line, outcome)| Some((line, outcome.err()?)));
    failures.map(|(line, error)| format!("{}:{line}: {error:#}", page.path.display())).collect()
}

#[tokio::test]
async fn every_example_works_and_every_link_resolves() -> Result<()> {
    let pages = Page::all()?;
    assert!(pages.iter().flat_map(|page| &page.blocks).count() > 40);
    let mut found = Vec::new();
    for page in &pages {
        found.extend(mistakes(page).await);
    }
    assert!(found.is_empty(), "{} mistakes:\n\n{}", found.len(), found.join("\n\n"));
    Ok(())
}

#[tokio::test]
async fn a_mistake_of_each_kind_is_found() {
    let block = |language, text| format!("```{language}\n{text}\n```\n");
    for (markdown, expected) in [
        (block("", "x"), "no check"),
        (block("python", "x"), "no check"),
        (block("json", "{"), "EOF"),
        (block("sql", "GRANT SELECT ON *.* FOR cdc;"), "syntax"),
        (block("rust", "fn nowhere_in_the_tests() {}\nfn nor_this() {}"), "not part of"),
        (block("yaml", "sink: {protocl: avro}"), "protocl"),
        (block("yaml", "spec: {sink: {uri: 'kafka://k/t?partitions=1'}}"), "partitions"),
        (block("yaml", "status: {checkpoint: {epoc: 1}}"), "epoc"),
        (block("yaml", "replicas: 2"), "neither"),
        (block("yaml", "# values.yaml\nlogLevel: loud"), "logLevel"),
        (block("yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a}, strngData: {}}"), "strngData"),
        (block("sh", "if true"), "syntax error"),
        (block("sh", "helm upgrade changefeed CHART \\\n  --set image.tagg=1"), "tagg"),
        (block("sh", "kubectl get cf --wach"), "--wach"),
        (block("sh", "true | changefeed-worker run feed.yaml --lisen :1"), "--lisen"),
        (block("sh", r#"kubectl patch cf a --type=merge -p '{"spec":{"suspnd":true}}'"#), "suspnd"),
        (block("sh", "kubectl apply -f - <<EOF\nspec: {suspnd: true}\nEOF"), "suspnd"),
        (block("sh", "make dost"), "dost"),
        (block("console", "$ kubectl changefeed status orders --wach\noutput"), "--wach"),
        ("`kubectl changefeed statos NAME`".to_owned(), "statos"),
        ("[a](nowhere.md)".to_owned(), "nowhere.md"),
        ("[a](resource.md#nowhere)".to_owned(), "#nowhere"),
    ] {
        let found = mistakes(&Page::parse("docs/wrong.md".into(), &markdown)).await;
        assert!(matches!(&found[..], [one] if one.contains(expected)), "{markdown} gave {found:#?}");
    }
}
