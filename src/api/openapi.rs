//! The OpenAPI document: each route's own note, and the keys and errors that routes have in common.

use std::sync::LazyLock;

use axum::http::Method;
use strum::VariantArray;
use utoipa::OpenApi;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Components, Content, Header, Object, Ref, RefOr, Required, ResponseBuilder, Type};

use super::compat::{GoogleError, OpenAiError, Protocol};
use super::http::access::Need;
use super::http::problem::{self, Problem};
use super::{Feature, routes};

#[derive(OpenApi)]
#[openapi(components(schemas(Problem, GoogleError, OpenAiError)), tags(
    (name = "toxicity"), (name = "detox"), (name = "similarity"), (name = "evaluation"), (name = "catalogs"),
    (name = "logs"), (name = "bias"), (name = "compatibility"), (name = "operation"),
))]
struct Base;

pub static YAML: LazyLock<String> = LazyLock::new(|| {
    let mut document = Base::openapi().merge_from(routes(Feature::VARIANTS).into_openapi());
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("bearer", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.add_security_scheme("google_key", SecurityScheme::ApiKey(ApiKey::Query(ApiKeyValue::new("key"))));
    for (route, item) in &mut document.paths.paths {
        let methods = [Method::GET, Method::POST, Method::PUT, Method::DELETE];
        let operations = [&mut item.get, &mut item.post, &mut item.put, &mut item.delete];
        for (method, operation) in methods.iter().zip(operations) {
            if let Some(operation) = operation {
                complete(operation, method, route, components);
            }
        }
    }
    document.to_yaml().expect("the document has only string keys")
});

const ERRORS: [(u16, &str, &str); 11] = [
    (400, "Unreadable", "The request can't be read"),
    (401, "Unauthorized", "Keys are set, and the request has none of them"),
    (403, "Forbidden", "The key lacks the scope, or the request comes from another site's page"),
    (404, "NotFound", "There is no such thing, or the job is not enabled"),
    (408, "TooSlow", "The body arrived too slowly"),
    (413, "TooLarge", "The request is over a limit"),
    (415, "Compressed", "The body has an encoding that the route doesn't take"),
    (422, "Invalid", "A value is wrong, or a field is unknown"),
    (429, "Overloaded", "Too much work is waiting, or the key is over its rate"),
    (503, "Unavailable", "A model is still loading, or the database is away"),
    (504, "DeadlinePassed", "The deadline passed"),
];

fn complete(operation: &mut Operation, method: &Method, route: &str, components: &mut Components) {
    // A route's own notes name `Problem` and leave its media type to this.
    for (status, response) in &mut operation.responses.responses {
        if let RefOr::T(response) = response
            && status.as_str() >= "400"
            && let Some(content) = response.content.shift_remove("application/json")
        {
            response.content.insert(problem::MEDIA_TYPE.into(), content);
        }
    }

    // Reports take an empty parameter as a missing one, since dashboards send them. utoipa has no field for saying so.
    for parameter in
        operation.parameters.iter_mut().flatten().filter(|_| route.contains("/bias") || route.ends_with("/tradeoff"))
    {
        if let RefOr::T(parameter) = parameter
            && parameter.required == Required::False
        {
            parameter.extensions.get_or_insert_default().insert("allowEmptyValue".into(), true.into());
        }
    }

    let scopes = match Need::of(method, route) {
        Need::Nothing => return,
        Need::AnyKey => Vec::new(),
        Need::Scope(scope) | Need::ScopeInEachCall(scope) => vec![scope.to_string()],
    };
    let protocol = Protocol::of(route);
    // The empty requirement stands for a server that has no keys.
    let mut security = vec![SecurityRequirement::new("bearer", &scopes), SecurityRequirement::default()];
    security.extend((protocol == Some(Protocol::Perspective)).then(|| SecurityRequirement::new("google_key", &scopes)));
    operation.security = Some(security);

    let has_body = operation.request_body.is_some();
    let does_work = !matches!(route, "/metrics" | "/v1/models" | "/v1/policies");
    for (status, name, description) in ERRORS {
        let applies = match status {
            401 | 403 | 429 => true,
            408 | 413 | 415 => has_body,
            422 => does_work && protocol.is_none(),
            _ => does_work,
        };
        if applies {
            let response = shared_error(components, protocol, status, name, description);
            operation.responses.responses.entry(status.to_string()).or_insert(response.into());
        }
    }
}

/// Puts the response among the components once, and refers to it.
fn shared_error(components: &mut Components, protocol: Option<Protocol>, status: u16, name: &str, text: &str) -> Ref {
    let (prefix, media_type, schema) = match protocol {
        None => ("", problem::MEDIA_TYPE, "Problem"),
        Some(Protocol::Perspective) => ("Google", "application/json", "GoogleError"),
        Some(Protocol::OpenAi) => ("OpenAi", "application/json", "OpenAiError"),
    };
    let content = Content::new(Some(Ref::from_schema_name(schema)));
    let mut response = ResponseBuilder::new().description(text).content(media_type, content);
    if matches!(status, 429 | 503) {
        response = response.header("Retry-After", Header::new(Object::with_type(Type::Integer)));
    }
    let name = format!("{prefix}{name}");
    components.responses.insert(name.clone(), response.build().into());
    Ref::from_response_name(name)
}
