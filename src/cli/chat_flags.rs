//! The flags that shape `--to chat`.

use anyhow::ensure;
use clap::Args;
use sessum_formats::{ChatOptions, Format};

#[derive(Args)]
#[command(next_help_heading = "With --to chat")]
pub(crate) struct ChatFlags {
    /// Write the arguments of tool calls as objects, for Hugging Face's templates, and not as JSON text
    #[arg(long)]
    object_arguments: bool,

    /// Keep the model's reasoning, as reasoning_content
    #[arg(long)]
    reasoning: bool,

    /// Begin a new line at each compaction, with the context that it left
    #[arg(long)]
    split_at_compactions: bool,
}

impl ChatFlags {
    pub(crate) fn resolve(&self, format: &dyn Format) -> anyhow::Result<ChatOptions> {
        let mut options = ChatOptions::default();
        options.object_arguments = self.object_arguments;
        options.reasoning = self.reasoning;
        options.split_at_compactions = self.split_at_compactions;
        ensure!(
            format.name() == "chat" || options == ChatOptions::default(),
            "--object-arguments, --reasoning and --split-at-compactions need --to chat"
        );
        Ok(options)
    }
}
