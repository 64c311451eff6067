//! Carries the person's connections to a server in the worker's own network.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::serve::accept;
use super::tunnel::Tunnel;
use crate::sys::aside::aside;
use crate::sys::keeper::Keeper;

/// Dropping it closes every connection.
pub(crate) async fn publish(listener: TcpListener, port: u16, keeper: Arc<Keeper>) {
    accept(listener, |client, _, _| Some(carry(client, port, keeper.clone()))).await;
}

async fn carry(client: TcpStream, port: u16, keeper: Arc<Keeper>) {
    // A server that was told `localhost` may have picked either.
    let server = match connect(&keeper, (Ipv4Addr::LOCALHOST, port).into()).await {
        Err(_) => connect(&keeper, (Ipv6Addr::LOCALHOST, port).into()).await,
        server => server,
    };
    match server {
        Ok(server) => Tunnel::new(client, server).run(&[], None).await,
        Err(_) => drop(client.set_zero_linger()),
    }
}

async fn connect(keeper: &Arc<Keeper>, address: SocketAddr) -> io::Result<TcpStream> {
    let (keeper, make) =
        (keeper.clone(), if address.is_ipv4() { TcpSocket::new_v4 } else { TcpSocket::new_v6 });
    aside(move || keeper.run(make)).await??.connect(address).await
}
