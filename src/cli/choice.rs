//! Matching a name that a person typed against a registry.

use anyhow::anyhow;

/// The one of `known` that `typed` names, in any case and with spaces or underscores for hyphens.
pub(crate) fn choose<T>(
    what: &str,
    typed: &str,
    known: Vec<T>,
    name: impl Fn(&T) -> &str,
) -> anyhow::Result<T> {
    let wanted = normalise(typed);
    let names: Vec<_> = known.iter().map(|item| name(item).to_owned()).collect();
    known.into_iter().find(|item| name(item) == wanted).ok_or_else(|| {
        let likeness = |name: &&String| strsim::jaro_winkler(name, &wanted);
        let nearest = names
            .iter()
            .filter(|name| likeness(name) > 0.8)
            .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let suggestion = nearest.map_or(String::new(), |name| format!(" Did you mean `{name}`?"));
        anyhow!("there is no {what} `{typed}`.{suggestion} There are: {}", names.join(", "))
    })
}

/// `typed` as the names in a registry are spelled.
pub(crate) fn normalise(typed: &str) -> String {
    typed.trim().to_lowercase().replace([' ', '_'], "-")
}
