//! How the demo looks.

use std::io::{IsTerminal, stdout};
use std::time::Duration;

use anyhow::Result;
use changefeed_e2e::Kubectl;

const WIDTH: usize = 100;

/// Starts a new part, after giving a person time to read the last one.
pub fn chapter(title: &str) {
    if stdout().is_terminal() {
        std::thread::sleep(Duration::from_secs(2));
    }
    let rule = "─".repeat(WIDTH.saturating_sub(title.len() + 4));
    println!("\n{}\n", paint("1;36", &format!("── {title} {rule}")));
}

pub fn say(text: &str) {
    println!("{}", wrap(text));
}

pub fn good(text: &str) {
    println!("{}", paint("32", &wrap(&format!("✓ {text}"))));
}

pub fn warn(text: &str) {
    println!("{}", paint("33", &wrap(&format!("! {text}"))));
}

pub fn command(line: &str) {
    prompt("$", line);
}

pub fn prompt(prompt: &str, line: &str) {
    println!("{} {}", paint("2", prompt), paint("1", line));
}

pub fn output(text: &str) {
    for line in text.lines() {
        println!("    {line}");
    }
}

/// Shows a kubectl command, runs it, and shows what it printed.
pub async fn kubectl(kubectl: &Kubectl, arguments: &[&str]) -> Result<()> {
    command(&format!("kubectl {}", arguments.join(" ")));
    output(&kubectl.run(arguments).await?);
    Ok(())
}

fn wrap(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}

fn paint(style: &str, text: &str) -> String {
    if stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none() {
        format!("\x1b[{style}m{text}\x1b[0m")
    } else {
        text.to_owned()
    }
}
