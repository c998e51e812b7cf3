//! Plain `http` through an HTTP proxy. ureq would ask for a tunnel, which proxies commonly grant only to
//! port 443. So the request is addressed to the proxy, with the collector's whole URL in its first line.

use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

const METHOD: &[u8] = b"POST ";

/// Puts `origin`, which is `http://HOST:PORT`, before the path of a connection's first request. The
/// connection must not be used for a second.
#[derive(Debug)]
pub(super) struct Forwarding {
    pub(super) origin: String,
}

impl<In: Transport> Connector<In> for Forwarding {
    type Out = ToProxy<In>;

    fn connect(
        &self,
        _: &ConnectionDetails<'_>,
        chained: Option<In>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        Ok(chained.map(|inner| ToProxy { inner, unsent_origin: Some(self.origin.clone()) }))
    }
}

#[derive(Debug)]
pub(super) struct ToProxy<T> {
    inner: T,
    unsent_origin: Option<String>,
}

impl<T: Transport> Transport for ToProxy<T> {
    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let Some(origin) = self.unsent_origin.take() else {
            return self.inner.transmit_output(amount, timeout);
        };
        let written = &self.inner.buffers().output()[..amount];
        let rest = written.strip_prefix(METHOD).ok_or(ureq::Error::ConnectionFailed)?;
        let head = [METHOD, origin.as_bytes(), rest].concat();
        for piece in head.chunks(self.inner.buffers().output().len()) {
            self.inner.buffers().output()[..piece.len()].copy_from_slice(piece);
            self.inner.transmit_output(piece.len(), timeout)?;
        }
        Ok(())
    }

    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.inner.await_input(timeout)
    }

    /// So that it never goes back into the pool.
    fn is_open(&mut self) -> bool {
        false
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}
