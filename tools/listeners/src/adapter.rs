//! Makes one implementation both a [`Listen`] and a [`Sink`].

use crate::by_token::ByToken;
use liboffload::{Completion, Error, Listen, Operation, OperationInfo, Sink, Timing, Token};

/// Like [`Listen`], with the context of a call that came through [`Sink`].
pub(crate) trait Handler: Sync {
    /// To get the operation's end, or to return a completion, it must set `token` to the operation's id.
    fn begin(&self, info: &OperationInfo<'_>, context: Option<u64>, token: &mut Token) -> Option<Completion>;

    fn end(&self, operation: &Operation<'_>, token: Token, error: Option<&Error>);
}

/// The public types wrap this and are not [`Listen`] themselves, since `begin` would then be ambiguous for their users.
pub(crate) struct Adapter<H> {
    pub(crate) handler: H,
    /// A sink cannot return its completions, so they wait here for [`Sink::completed`].
    undelivered: ByToken<Completion>,
}

impl<H> Adapter<H> {
    pub(crate) const fn new(handler: H) -> Self {
        Self { handler, undelivered: ByToken::new() }
    }
}

impl<H: Handler> Listen for Adapter<H> {
    fn begin(&self, info: &OperationInfo<'_>, token: &mut Token) -> Option<Completion> {
        self.handler.begin(info, None, token)
    }

    fn end(&self, info: &OperationInfo<'_>, token: Token, error: Option<&Error>) {
        self.handler.end(&info.operation, token, error);
    }
}

impl<H: Handler> Sink for Adapter<H> {
    fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token) {
        if let Some(completion) = self.handler.begin(&OperationInfo::new(*operation, None), Some(context), token) {
            self.undelivered.insert(*token, completion);
        }
    }

    fn end(&self, _: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&Error>) {
        self.handler.end(operation, *token, error);
        // Work that was refused never completes.
        if error.is_some() {
            drop(self.undelivered.take(*token));
        }
    }

    fn completed(&self, _: u64, token: Token, timing: Timing) {
        if let Some(completion) = self.undelivered.take(token) {
            completion.deliver(timing);
        }
    }
}

/// Implements [`Sink`] for a struct whose first field is an [`Adapter`].
macro_rules! forward_sink {
    ($wrapper:ty) => {
        impl liboffload::Sink for $wrapper {
            fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token) {
                self.0.begin(context, operation, token);
            }

            fn end(&self, context: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&Error>) {
                self.0.end(context, operation, token, error);
            }

            fn completed(&self, context: u64, token: Token, timing: liboffload::Timing) {
                self.0.completed(context, token, timing);
            }
        }
    };
}
pub(crate) use forward_sink;
