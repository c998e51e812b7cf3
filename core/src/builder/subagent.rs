//! Reading a sub-agent's run with the code that reads a session.

use super::{Position, SessionBuilder, SpanRef};
use crate::model::Agent;

impl SessionBuilder<'_> {
    /// Has `read` report the spans of a sub-agent's run. It starts with no marks set, and leaves the position and the
    /// session's [header](Self::header) as they were.
    pub fn within(&mut self, agent: SpanRef<Agent>, read: impl FnOnce(&mut Self)) {
        let start = Position { source: self.position.source.clone(), ..Position::default() };
        let position = std::mem::replace(&mut self.position, start);
        let header = std::mem::take(&mut self.header);
        self.enter(Some(agent));
        read(self);
        self.position = position;
        self.header = header;
    }
}
