//! Answers each event with itself. A real function would leave this loop to the lambda_runtime crate.

use std::io::{Read, Result, Write};
use std::net::TcpStream;

fn main() -> Result<()> {
    loop {
        let next = request("GET", "next", "")?;
        let (head, event) = next.split_once("\r\n\r\n").expect("an HTTP reply");
        let (_, id) = head
            .lines()
            .filter_map(|line| line.split_once(": "))
            .find(|(name, _)| name.eq_ignore_ascii_case("Lambda-Runtime-Aws-Request-Id"))
            .expect("a request id");
        request("POST", &format!("{id}/response"), event)?;
    }
}

fn request(method: &str, path: &str, body: &str) -> Result<String> {
    let api = std::env::var("AWS_LAMBDA_RUNTIME_API").expect("AWS_LAMBDA_RUNTIME_API");
    let mut stream = TcpStream::connect(&api)?;
    let length = body.len();
    write!(
        stream,
        "{method} /2018-06-01/runtime/invocation/{path} HTTP/1.0\r\nHost: {api}\r\nContent-Length: {length}\r\n\r\n{body}"
    )?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    Ok(reply)
}
