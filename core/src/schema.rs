//! JSON Schemas of everything that sessum writes, generated from the types and their doc comments.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::model::Session;

/// An entry in the registry of schemas: `inventory::submit!(NamedSchema::of::<MyRow>("my-row"));`.
pub struct NamedSchema {
    name: &'static str,
    generate: fn() -> Value,
}

inventory::collect!(NamedSchema);
inventory::submit!(NamedSchema::of::<Session>("session"));

impl NamedSchema {
    /// The entry that describes how `T` is serialized.
    pub const fn of<T: JsonSchema>(name: &'static str) -> Self {
        Self { name, generate: generate::<T> }
    }

    /// The entry that describes what is read as a `T`.
    pub const fn of_input<T: JsonSchema>(name: &'static str) -> Self {
        Self { name, generate: generate_input::<T> }
    }

    /// Every schema that is linked into the program, by name.
    pub fn all() -> Vec<&'static Self> {
        let mut schemas: Vec<_> = inventory::iter::<Self>().collect();
        schemas.sort_by_key(|schema| schema.name);
        schemas
    }

    /// The name that `sessum schema` takes.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The schema, in draft 2020-12.
    pub fn generate(&self) -> Value {
        (self.generate)()
    }
}

fn generate<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    finish::<T>(settings.with_transform(RecursiveTransform(omit_rather_than_null)))
}

fn generate_input<T: JsonSchema>() -> Value {
    finish::<T>(SchemaSettings::draft2020_12().for_deserialize())
}

fn finish<T: JsonSchema>(settings: SchemaSettings) -> Value {
    settings
        .with_transform(RecursiveTransform(list_names))
        .with_transform(RecursiveTransform(branch_on_tag))
        .with_transform(RecursiveTransform(tidy))
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

/// A field that is left out when it is unknown is never null, so it has one type.
fn omit_rather_than_null(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) else { return };
    for (_, property) in properties.iter_mut().filter(|(name, _)| !required.contains(&json!(name))) {
        let Some(property) = property.as_object_mut() else { continue };
        if let Some([only, null]) = property.get("type").and_then(Value::as_array).map(Vec::as_slice)
            && null == "null"
        {
            property.insert("type".to_owned(), only.clone());
        }
        if let Some([Value::Object(only), null]) =
            property.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
            && null["type"] == "null"
        {
            let only = only.clone();
            property.shift_remove("anyOf");
            property.extend(only);
        }
    }
}

/// A choice among names becomes an `enum`, whose errors say which names there are.
fn list_names(schema: &mut Schema) {
    let Some(choices) = take_choices(schema, |choice| choice.get("const").is_some()) else { return };
    let description = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let described = describe_names(description, choices.iter().map(|choice| (&choice["const"], choice)));
    schema.ensure_object().extend(described);
}

/// A choice among tagged objects becomes a condition for each tag, whose errors name the field at fault.
fn branch_on_tag(schema: &mut Schema) {
    let tag_of = |choice: &Value| {
        choice.get("$ref")?;
        let (name, property) = choice.get("properties")?.as_object()?.iter().next()?;
        Some((name.clone(), property.get("const")?.clone()))
    };
    let Some(choices) = take_choices(schema, |choice| tag_of(choice).is_some()) else { return };
    let (tags, names): (Vec<_>, Vec<_>) = choices.iter().filter_map(tag_of).unzip();
    let Some(tag) = tags.first() else { return };
    let branch = |(name, choice): (&Value, &Value)| json!({"if": {"properties": {tag: {"const": name}}, "required": [tag]}, "then": {"$ref": choice["$ref"]}});
    let object = schema.ensure_object();
    object.insert("type".to_owned(), json!("object"));
    object.entry("properties").or_insert(json!({}))[tag] =
        describe_names("Decides which further fields there are.", names.iter().zip(&choices)).into();
    if let Some(required) = object.entry("required").or_insert(json!([])).as_array_mut() {
        required.push(json!(tag));
    }
    object.insert("allOf".to_owned(), names.iter().zip(&choices).map(branch).collect());
}

fn take_choices(schema: &mut Schema, fits: impl Fn(&Value) -> bool) -> Option<Vec<Value>> {
    let choices = schema.get("oneOf")?.as_array().filter(|choices| choices.iter().all(fits))?.clone();
    schema.remove("oneOf");
    Some(choices)
}

fn describe_names<'a>(
    description: &str,
    choices: impl Iterator<Item = (&'a Value, &'a Value)>,
) -> serde_json::Map<String, Value> {
    let (mut description, mut names) = (description.to_owned(), Vec::new());
    for (name, choice) in choices {
        let text = |value: &'a Value| value.as_str().unwrap_or_default();
        description += &format!("\n\n`{}`: {}", text(name), text(&choice["description"]));
        names.push(name.clone());
    }
    [("description", json!(description)), ("type", json!("string")), ("enum", json!(names))]
        .into_iter()
        .map(|(keyword, value)| (keyword.to_owned(), value))
        .collect()
}

/// Joins the wrapped lines of doc comments, and drops the number formats that only Rust knows.
fn tidy(schema: &mut Schema) {
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description =
            description.split("\n\n").map(|text| text.replace('\n', " ")).collect::<Vec<_>>().join("\n");
    }
    if schema.get("format").is_some_and(|format| format != "date-time") {
        schema.remove("format");
    }
}
