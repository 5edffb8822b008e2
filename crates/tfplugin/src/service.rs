//! Turns each protocol call into a call on the [`Provider`].

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::wire::{self, Encoded};
use crate::{
    Block, Change, Diagnostic, Diagnostics, FunctionError, Instance, Provider, Schema, Type, Value,
    codec,
};

type CallResult<T> = Result<T, Diagnostic>;
type BlockFinder = for<'a> fn(&'a Service, &str) -> CallResult<&'a Block>;

#[derive(Clone)]
pub struct Service(pub Arc<dyn Provider>);

impl Service {
    pub async fn schema(self, _: wire::Empty) -> wire::SchemaReply {
        let schema = self.0.schema();
        let resources = schema.resources.iter();
        let unversioned = |blocks: &BTreeMap<&str, Block>| {
            blocks
                .iter()
                .map(|(name, block)| (name.to_string(), wire::Schema::new(0, block)))
                .collect()
        };
        wire::SchemaReply {
            provider: Some(wire::Schema::new(0, &schema.config)),
            resources: resources
                .map(|(name, resource)| {
                    (
                        name.to_string(),
                        wire::Schema::new(resource.version, &resource.block),
                    )
                })
                .collect(),
            data_sources: unversioned(&schema.data_sources),
            ephemerals: unversioned(&schema.ephemerals),
            functions: self.signatures(),
            diagnostics: Vec::new(),
            capabilities: Some(wire::Capabilities {
                plan_destroy: true,
                schema_call_optional: true,
                move_state: true,
            }),
        }
    }

    pub async fn functions(self, _: wire::Empty) -> wire::FunctionsReply {
        wire::FunctionsReply {
            functions: self.signatures(),
        }
    }

    pub async fn call_function(self, request: wire::CallRequest) -> wire::CallReply {
        let (outcome, diagnostics) = isolated(async move {
            let function = named(&self.0.schema().functions, &request.name)?;
            let arguments = function.parameters.iter().enumerate();
            let arguments = arguments
                .map(|(index, parameter)| decode_as(request.arguments.get(index), &parameter.ty));
            let outcome = match (function.call)(&arguments.collect::<CallResult<Vec<Value>>>()?) {
                Ok(result) => Ok(encode_as(&result, &function.returns)?),
                Err(error) => Err(error),
            };
            Ok((outcome, Diagnostics::default()))
        })
        .await;
        let internal_error = || {
            diagnostics
                .iter()
                .map(|diagnostic| diagnostic.detail.trim_end_matches('.'))
                .collect()
        };
        outcome
            .unwrap_or_else(|| {
                Err(FunctionError {
                    text: internal_error(),
                    argument: None,
                })
            })
            .into()
    }

    pub async fn validate_provider(
        self,
        request: wire::ValidateProviderRequest,
    ) -> wire::ValidateProviderReply {
        let (_, diagnostics) = isolated(async move {
            let mut diagnostics = Diagnostics::default();
            self.0.validate_config(
                &decode(&request.config, &self.0.schema().config)?,
                &mut diagnostics,
            );
            Ok(((), diagnostics))
        })
        .await;
        wire::ValidateProviderReply { diagnostics }
    }

    pub async fn configure(self, request: wire::ConfigureRequest) -> wire::DiagnosticsReply {
        let (_, diagnostics) = isolated(async move {
            let mut diagnostics = Diagnostics::default();
            self.0
                .configure(
                    decode(&request.config, &self.0.schema().config)?,
                    &mut diagnostics,
                )
                .await;
            Ok(((), diagnostics))
        })
        .await;
        wire::DiagnosticsReply { diagnostics }
    }

    pub async fn validate(self, request: wire::ConfigRequest) -> wire::DiagnosticsReply {
        let (_, diagnostics) = isolated(async move {
            let mut diagnostics = Diagnostics::default();
            let config = decode(&request.config, &self.schema_of(&request.resource)?.block)?;
            self.0
                .validate(&request.resource, &config, &mut diagnostics);
            Ok(((), diagnostics))
        })
        .await;
        wire::DiagnosticsReply { diagnostics }
    }

    pub async fn validate_data(self, request: wire::ConfigRequest) -> wire::DiagnosticsReply {
        self.validate_by_schema(request, Self::data_source).await
    }

    pub async fn validate_ephemeral(self, request: wire::ConfigRequest) -> wire::DiagnosticsReply {
        self.validate_by_schema(request, Self::ephemeral).await
    }

    async fn validate_by_schema(
        self,
        request: wire::ConfigRequest,
        find: BlockFinder,
    ) -> wire::DiagnosticsReply {
        let (_, diagnostics) = isolated(async move {
            let (block, mut diagnostics) =
                (find(&self, &request.resource)?, Diagnostics::default());
            block.validate(&decode(&request.config, block)?, &mut diagnostics);
            Ok(((), diagnostics))
        })
        .await;
        wire::DiagnosticsReply { diagnostics }
    }

    pub async fn read_data(self, request: wire::ConfigRequest) -> wire::StateReply {
        let (state, diagnostics) = isolated(async move {
            let (block, mut diagnostics) =
                (self.data_source(&request.resource)?, Diagnostics::default());
            let state = self
                .0
                .read_data(
                    &request.resource,
                    decode(&request.config, block)?,
                    &mut diagnostics,
                )
                .await;
            Ok((encode(&state, block)?, diagnostics))
        })
        .await;
        wire::StateReply {
            state,
            diagnostics,
            private: Vec::new(),
        }
    }

    pub async fn open_ephemeral(self, request: wire::ConfigRequest) -> wire::OpenReply {
        let (result, diagnostics) = isolated(async move {
            let (block, mut diagnostics) =
                (self.ephemeral(&request.resource)?, Diagnostics::default());
            let config = decode(&request.config, block)?;
            let result = self
                .0
                .open_ephemeral(&request.resource, config, &mut diagnostics)
                .await;
            Ok((encode(&result, block)?, diagnostics))
        })
        .await;
        wire::OpenReply {
            diagnostics,
            result,
        }
    }

    pub async fn upgrade(self, request: wire::UpgradeRequest) -> wire::StateReply {
        let (state, diagnostics) = isolated(async move {
            let schema = self.schema_of(&request.resource)?;
            if request.version > schema.version {
                let detail = format!(
                    "This {} was stored in format {}, and this provider reads up to {}. Upgrade the provider.",
                    request.resource, request.version, schema.version
                );
                return Err(Diagnostic::error("State is from a newer provider", detail));
            }
            Ok((convert_stored_state(request.state, &schema.block)?, Diagnostics::default()))
        })
        .await;
        wire::StateReply {
            state,
            diagnostics,
            private: Vec::new(),
        }
    }

    pub async fn move_state(self, request: wire::MoveRequest) -> wire::StateReply {
        let (state, diagnostics) = isolated(async move {
            let mut diagnostics = Diagnostics::default();
            let block = &self.schema_of(&request.resource)?.block;
            let accepted =
                self.0
                    .accepts_move(&request.resource, &request.source_type, &mut diagnostics);
            Ok((
                if accepted {
                    Some(convert_stored_state(request.state, block)?)
                } else {
                    None
                },
                diagnostics,
            ))
        })
        .await;
        wire::StateReply {
            state: state.flatten(),
            diagnostics,
            private: Vec::new(),
        }
    }

    pub async fn read(self, request: wire::ReadRequest) -> wire::StateReply {
        let unchanged = (
            request.state.clone().unwrap_or_default(),
            request.private.clone(),
        );
        let (fresh, diagnostics) = isolated(async move {
            let mut diagnostics = Diagnostics::default();
            let block = &self.schema_of(&request.resource)?.block;
            let stored = Instance {
                state: decode(&request.state, block)?,
                private: request.private,
            };
            let fresh = self
                .0
                .read(&request.resource, stored, &mut diagnostics)
                .await;
            Ok(((encode(&fresh.state, block)?, fresh.private), diagnostics))
        })
        .await;
        let (state, private) = fresh.unwrap_or(unchanged);
        wire::StateReply {
            state: Some(state),
            diagnostics,
            private,
        }
    }

    pub async fn plan(self, request: wire::ChangeRequest) -> wire::PlanReply {
        let (reply, diagnostics) = isolated(async move {
            let mut diagnostics = Diagnostics::default();
            let schema = self.schema_of(&request.resource)?;
            let planned = self
                .0
                .plan(
                    &request.resource,
                    change(&request, &schema.block)?,
                    &mut diagnostics,
                )
                .await;
            let reply = wire::PlanReply {
                state: Some(encode(&planned.instance.state, &schema.block)?),
                replace: planned.replace.into_iter().map(Into::into).collect(),
                private: planned.instance.private,
                diagnostics: Vec::new(),
                legacy_type_system: schema.lenient,
            };
            Ok((reply, diagnostics))
        })
        .await;
        wire::PlanReply {
            diagnostics,
            ..reply.unwrap_or_default()
        }
    }

    pub async fn apply(self, request: wire::ChangeRequest) -> wire::ApplyReply {
        // If the call panics or a value cannot be encoded, Terraform must keep the object in its
        // state.
        let unchanged = wire::ApplyReply {
            state: request.prior.clone(),
            private: request.private.clone(),
            ..Default::default()
        };
        let (reply, diagnostics) = isolated(async move {
            let mut diagnostics = Diagnostics::default();
            let schema = self.schema_of(&request.resource)?;
            let (change, planned) = (
                change(&request, &schema.block)?,
                decode(&request.next, &schema.block)?,
            );
            let applied = self
                .0
                .apply(&request.resource, change, planned, &mut diagnostics)
                .await;
            let reply = wire::ApplyReply {
                state: Some(encode(&applied.state, &schema.block)?),
                private: applied.private,
                diagnostics: Vec::new(),
                legacy_type_system: schema.lenient,
            };
            Ok((reply, diagnostics))
        })
        .await;
        wire::ApplyReply {
            diagnostics,
            ..reply.unwrap_or(unchanged)
        }
    }

    pub async fn import(self, request: wire::ImportRequest) -> wire::ImportReply {
        let (imported, diagnostics) = isolated(async move {
            let mut diagnostics = Diagnostics::default();
            let block = &self.schema_of(&request.resource)?.block;
            let Some(state) = self
                .0
                .import(&request.resource, &request.id, &mut diagnostics)
            else {
                return Ok((Vec::new(), diagnostics));
            };
            let state = Some(encode(&block.complete(&state), block)?);
            Ok((
                vec![wire::Imported {
                    resource: request.resource,
                    state,
                }],
                diagnostics,
            ))
        })
        .await;
        wire::ImportReply {
            imported: imported.unwrap_or_default(),
            diagnostics,
        }
    }

    pub async fn stop(self, _: wire::Empty) -> wire::Empty {
        self.0.stop();
        wire::Empty {}
    }

    fn schema_of(&self, resource: &str) -> CallResult<&Schema> {
        named(&self.0.schema().resources, resource)
    }

    fn data_source(&self, name: &str) -> CallResult<&Block> {
        named(&self.0.schema().data_sources, name)
    }

    fn ephemeral(&self, name: &str) -> CallResult<&Block> {
        named(&self.0.schema().ephemerals, name)
    }

    fn signatures(&self) -> BTreeMap<String, wire::Function> {
        self.0
            .schema()
            .functions
            .iter()
            .map(|(name, function)| (name.to_string(), function.into()))
            .collect()
    }
}

fn named<'a, T>(all: &'a BTreeMap<&'static str, T>, name: &str) -> CallResult<&'a T> {
    let detail = || format!("This version of the provider has no {name:?}. Upgrade the provider.");
    all.get(name)
        .ok_or_else(|| Diagnostic::error("Unknown type", detail()))
}

/// Runs a call in a task of its own, so that a panic becomes a diagnostic and a dropped connection
/// does not abandon a write halfway.
async fn isolated<T: Send + 'static>(
    call: impl Future<Output = CallResult<(T, Diagnostics)>> + Send + 'static,
) -> (Option<T>, Vec<wire::Diagnostic>) {
    let outcome = tokio::spawn(call).await.unwrap_or_else(|panic| {
        let detail = format!(
            "{panic}\n\nThis is a bug in the provider. Please report it, and plan again to see what is left to do."
        );
        Err(Diagnostic::error("The provider failed unexpectedly", detail))
    });
    match outcome {
        Ok((value, diagnostics)) => (
            Some(value),
            diagnostics.into_iter().map(Into::into).collect(),
        ),
        Err(error) => (None, vec![error.into()]),
    }
}

fn codec_diagnostic(error: codec::CodecError) -> Diagnostic {
    Diagnostic::error(
        "Cannot exchange a value with Terraform or OpenTofu",
        format!("{error}."),
    )
}

fn decode(encoded: &Option<Encoded>, block: &Block) -> CallResult<Value> {
    decode_as(encoded.as_ref(), &block.value_type())
}

fn decode_as(encoded: Option<&Encoded>, ty: &Type) -> CallResult<Value> {
    match encoded {
        Some(Encoded { msgpack, .. }) if !msgpack.is_empty() => codec::from_msgpack(msgpack, ty),
        Some(Encoded { json, .. }) if !json.is_empty() => codec::from_json(json, ty),
        _ => Ok(Value::Null),
    }
    .map_err(codec_diagnostic)
}

fn encode(value: &Value, block: &Block) -> CallResult<Encoded> {
    encode_as(value, &block.value_type())
}

fn encode_as(value: &Value, ty: &Type) -> CallResult<Encoded> {
    Ok(Encoded {
        msgpack: codec::to_msgpack(value, ty).map_err(codec_diagnostic)?,
        json: Vec::new(),
    })
}

/// Converts stored JSON state to the current schema.
fn convert_stored_state(stored: Option<wire::RawState>, block: &Block) -> CallResult<Encoded> {
    let state = codec::from_json(&stored.unwrap_or_default().json, &block.value_type()).map_err(
        |error| {
            Diagnostic::error(
                "Cannot read the stored state",
                format!("{error}. Restore an earlier state, or import again."),
            )
        },
    )?;
    encode(&block.complete(&state), block)
}

fn change(request: &wire::ChangeRequest, block: &Block) -> CallResult<Change> {
    let prior = Instance {
        state: decode(&request.prior, block)?,
        private: request.private.clone(),
    };
    Ok(Change {
        prior,
        config: decode(&request.config, block)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Applied, Attribute, Planned, ProviderSchema};

    struct Broken(ProviderSchema);

    #[async_trait::async_trait]
    impl Provider for Broken {
        fn schema(&self) -> &ProviderSchema {
            &self.0
        }
        fn validate_config(&self, _: &Value, _: &mut Diagnostics) {}
        async fn configure(&self, _: Value, _: &mut Diagnostics) {}
        fn validate(&self, _: &str, _: &Value, _: &mut Diagnostics) {}
        fn accepts_move(&self, _: &str, _: &str, _: &mut Diagnostics) -> bool {
            false
        }
        async fn read(&self, _: &str, stored: Instance, _: &mut Diagnostics) -> Instance {
            stored
        }
        async fn plan(&self, _: &str, _: Change, _: &mut Diagnostics) -> Planned {
            Planned::default()
        }
        async fn apply(&self, _: &str, _: Change, _: Value, _: &mut Diagnostics) -> Applied {
            panic!("index out of range")
        }
        fn import(&self, _: &str, _: &str, _: &mut Diagnostics) -> Option<Value> {
            None
        }
        async fn read_data(&self, _: &str, config: Value, _: &mut Diagnostics) -> Value {
            config
        }
        async fn open_ephemeral(&self, _: &str, config: Value, _: &mut Diagnostics) -> Value {
            config
        }
        fn stop(&self) {}
    }

    fn block() -> Block {
        Block::new("", [Attribute::computed("id", Type::String, "")])
    }

    fn service() -> Service {
        let resources = [(
            "thing",
            Schema {
                version: 0,
                block: block(),
                lenient: false,
            },
        )]
        .into();
        Service(Arc::new(Broken(ProviderSchema {
            resources,
            ..Default::default()
        })))
    }

    #[tokio::test]
    async fn a_panic_becomes_a_diagnostic_and_the_state_is_kept() {
        let prior = encode(&Value::object([("id", "kept".into())]), &block()).ok();
        let reply = service()
            .apply(wire::ChangeRequest {
                resource: "thing".into(),
                prior,
                ..Default::default()
            })
            .await;
        assert!(reply.diagnostics[0].detail.contains("index out of range"));
        assert_eq!(
            decode(&reply.state, &block()).unwrap().get("id").as_str(),
            Some("kept")
        );
    }

    #[tokio::test]
    async fn state_from_a_newer_provider_is_refused() {
        let state = Some(wire::RawState {
            json: br#"{"id": "a"}"#.to_vec(),
        });
        let reply = service()
            .upgrade(wire::UpgradeRequest {
                resource: "thing".into(),
                version: 1,
                state,
            })
            .await;
        assert!(reply.state.is_none());
        assert!(reply.diagnostics[0].detail.contains("Upgrade the provider"));
    }
}
