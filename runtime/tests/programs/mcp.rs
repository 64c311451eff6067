//! `stepin mcp` in a confined worker, with the MCP inspector as its client.

use serde_json::Value;

use crate::harness::Test;
use crate::sites::{Site, at_each_level};
use crate::support::{Shop, until};

pub const TESTS: &[Test] = at_each_level![the_inspector_lists_and_calls_each_tool: []];

fn the_inspector_lists_and_calls_each_tool(site: &Site) {
    let shop = Shop::open(site, |_| Some(b"HTTP/1.1 201 Made\r\ncontent-length: 2\r\n\r\nok"));
    site.shell("git init -q --bare remote.git").exits(0);
    let script = format!(
        r#"cannot 'git push ../remote.git main'; set -e
        inspect() {{ mcp-inspector --cli stepin mcp -e STEPIN_HOME="$STEPIN_HOME" --method "$@"; }}
        call() {{ tool=$1; shift; inspect tools/call --tool-name $tool "$@" >$tool.json; }}
        inspect tools/list >list.json
        call exec --tool-arg id=a outside=true 'argv=["git", "push", "../remote.git", "main"]'
        call http --tool-arg id=b method=POST url={}/orders body=one
        call inbox
        call receipts"#,
        shop.origin
    );
    assert_eq!(site.begin("a", "", &script)["confinement"], site.level());
    for class in ["outside", "http"] {
        let has_ended = || site.worker("a")["state"] != "running";
        until("it asks", || !site.json("pending").is_empty() || has_ended());
        assert!(!has_ended(), "{}", site.stepin("screen a").stdout);
        let request = site.pending();
        assert_eq!(request["class"], class);
        site.stepin("resize a 100 150").exits(0);
        site.approve(&request);
    }
    site.ends_well("a");

    let read =
        |name| serde_json::from_str::<Value>(&site.read(&format!("work/{name}.json"))).unwrap();
    let replies =
        [("exec", "exit status 0"), ("http", "201"), ("inbox", "100x150"), ("receipts", "8 of 8")];
    for (nth, (tool, wanted)) in replies.into_iter().enumerate() {
        assert_eq!(read("list")["tools"][nth]["name"], tool);
        let reply = read(tool);
        assert!(reply["content"][0]["text"].as_str().unwrap().contains(wanted), "{reply}");
    }
    site.shell("git -C remote.git rev-parse --verify main").exits(0);
    assert_eq!(shop.orders().len(), 1);
}
