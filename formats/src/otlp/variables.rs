//! The environment, as OpenTelemetry's specification reads it: a variable that is empty is not set.

/// A variable that is set. Its value can be a secret, so messages give only its name.
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) value: String,
}

/// Gives the value of a name.
#[derive(Clone, Copy)]
pub(super) struct Variables<'a>(pub(super) &'a dyn Fn(&str) -> Option<String>);

impl Variables<'_> {
    /// A value that is not UTF-8 still counts as set, so that a proxy is not passed over for it.
    pub(super) const OF_PROCESS: Variables<'static> =
        Variables(&|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()));

    /// The first of `names` that is set.
    pub(super) fn first(self, names: &[&str]) -> Option<Variable> {
        for name in names {
            let value = self.0(name).unwrap_or_default();
            if !value.trim().is_empty() {
                return Some(Variable { name: (*name).to_owned(), value: value.trim().to_owned() });
            }
        }
        None
    }

    /// An option of the exporter, such as `HEADERS`. The variable for traces comes before the general one.
    pub(super) fn option(self, option: &str) -> Option<Variable> {
        self.first(&[&format!("OTEL_EXPORTER_OTLP_TRACES_{option}"), &format!("OTEL_EXPORTER_OTLP_{option}")])
    }

    /// A notice for each variable that would make another exporter do something else than is done here.
    pub(super) fn unused(self, url: Option<&str>) -> Vec<String> {
        let mut notices = Vec::new();
        let mut note = |variable: Option<Variable>, followed: Option<&str>, reason: &str| {
            if let Some(Variable { name, value }) = variable
                && !followed.is_some_and(|followed| followed.eq_ignore_ascii_case(&value))
            {
                notices.push(format!("{name} is not used: {reason}"));
            }
        };
        note(self.option("ENDPOINT"), url, "traces are sent only to a URL that is given as -o");
        if url.is_some() {
            note(self.option("PROTOCOL"), Some("http/protobuf"), "traces are sent as http/protobuf");
            note(self.option("INSECURE"), Some("false"), "the URL's scheme decides whether TLS is used");
        }
        note(self.first(&["OTEL_SERVICE_NAME"]), None, "the service is the session's harness");
        note(self.first(&["OTEL_RESOURCE_ATTRIBUTES"]), None, "the resource is the session's harness");
        notices
    }
}
