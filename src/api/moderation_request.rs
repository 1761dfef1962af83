//! The fields that requests for toxicity and for detoxification share.

/// Declares a request with its own fields and then the shared ones. `#[serde(flatten)]` would do this, but it doesn't
/// support `deny_unknown_fields`, and its errors don't name the field.
macro_rules! moderation_request {
    ($(#[$attribute:meta])* struct $name:ident { $($own_fields:tt)* }) => {
        #[derive(serde::Deserialize, utoipa::ToSchema)]
        #[serde(deny_unknown_fields)]
        $(#[$attribute])*
        struct $name {
            $($own_fields)*
            policy: Option<evenkeel_moderation::toxicity::PolicyChoice>,
            /// More terms that are never toxic and never edited, beside the policy's.
            #[schema(value_type = Option<Vec<evenkeel_moderation::toxicity::Term>>)]
            allow: Option<Vec<String>>,
            /// More terms that are always toxic and always edited out, beside the policy's.
            #[schema(value_type = Option<Vec<evenkeel_moderation::toxicity::Term>>)]
            block: Option<Vec<String>>,
            /// Labels' own thresholds, over the policy's.
            #[schema(value_type = Option<std::collections::BTreeMap<String, evenkeel_moderation::toxicity::Threshold>>)]
            thresholds: Option<std::collections::BTreeMap<String, f32>>,
            actions: Option<evenkeel_moderation::toxicity::Actions>,
            priority: Option<evenkeel_engine::inference::Priority>,
            timeout_ms: Option<$crate::api::Timeout>,
        }

        impl $name {
            /// Moves the policy out of the request, whose own fields include `language` and `threshold`.
            fn take_choices(&mut self) -> evenkeel_moderation::toxicity::Choices {
                evenkeel_moderation::toxicity::Choices {
                    language: self.language.take().unwrap_or_default(),
                    threshold: self.threshold,
                    policy: self.policy.take(),
                    own: evenkeel_moderation::toxicity::Policy {
                        extends: None,
                        actions: self.actions.take().unwrap_or_default(),
                        allow: self.allow.take().unwrap_or_default(),
                        block: self.block.take().unwrap_or_default(),
                        thresholds: self.thresholds.take().unwrap_or_default(),
                    },
                }
            }
        }
    };
}

pub(super) use moderation_request;
