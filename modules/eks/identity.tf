resource "aws_iam_openid_connect_provider" "this" {
  count = var.enable_irsa ? 1 : 0

  url            = local.issuer_url
  client_id_list = distinct(concat(["sts.amazonaws.com"], var.openid_connect_audiences))
  tags           = var.tags
}

resource "eksward_pod_identity_association" "this" {
  for_each = module.inputs.pod_identity_associations

  cluster_name         = eksward_cluster.this.id
  namespace            = each.value.namespace
  service_account      = each.value.service_account
  role_arn             = each.value.role_arn
  target_role_arn      = each.value.target_role_arn
  disable_session_tags = each.value.disable_session_tags
  tags                 = merge(var.tags, each.value.tags)
}

resource "eksward_identity_provider_config" "this" {
  for_each = module.inputs.identity_providers

  cluster_name = eksward_cluster.this.id
  tags         = merge(var.tags, each.value.tags)

  oidc {
    identity_provider_config_name = coalesce(each.value.identity_provider_config_name, each.key)
    issuer_url                    = each.value.issuer_url
    client_id                     = each.value.client_id
    username_claim                = each.value.username_claim
    username_prefix               = each.value.username_prefix
    groups_claim                  = each.value.groups_claim
    groups_prefix                 = each.value.groups_prefix
    required_claims               = each.value.required_claims
  }
}

check "pod_identity_agent" {
  assert {
    condition = local.auto_mode || contains(keys(local.addons), "eks-pod-identity-agent") || (
      length(module.inputs.pod_identity_associations) + length(flatten([for addon in local.addons : addon.pod_identity_association])) == 0
    )
    error_message = "Pods of cluster ${var.name} get no credentials from their pod identity associations until the EKS Pod Identity Agent runs. Add eks-pod-identity-agent = {} to addons."
  }
}
