locals {
  access_policy_prefix = "arn:${local.partition}:eks::aws:cluster-access-policy"

  administrators = {
    for index, arn in var.administrator_arns : "administrator_arns.${index}" => {
      principal_arn = arn
      policy_associations = {
        admin = { policy_arn = "${local.access_policy_prefix}/AmazonEKSClusterAdminPolicy", access_scope = { type = "cluster" } }
      }
    }
  }

  # EKS makes the entries of managed groups, Fargate profiles and built-in pools. They are not declared, or the
  # guard would refuse to remove such a group, whose role is still in use at plan.
  compute_roles = merge(
    { for key, group in local.managed : "eks_managed_node_groups.${key}" => {
      principal_arn = local.managed_role_arns[key]
      type          = startswith(group.ami_type, "WINDOWS") ? "EC2_WINDOWS" : "EC2_LINUX"

      # EKS takes every custom image for Linux.
      is_declared = startswith(group.ami_type, "WINDOWS") ? group.ami_id != null : false
    } },
    { for key, group in local.self_managed : "self_managed_node_groups.${key}" => {
      principal_arn = local.self_managed_role_arns[key]
      type          = startswith(group.ami_type, "WINDOWS") ? "EC2_WINDOWS" : "EC2_LINUX"
      is_declared   = true
    } },
    { for key, arn in local.fargate_role_arns : "fargate_profiles.${key}" => { principal_arn = arn, type = "FARGATE_LINUX", is_declared = false } },
    { for arn in local.has_karpenter ? [local.karpenter_role_arn] : [] : "karpenter" => { principal_arn = arn, type = "EC2_LINUX", is_declared = true } },
    { for arn in local.auto_mode ? [local.auto_role_arn] : [] : "compute_config" => { principal_arn = arn, type = "EC2", is_declared = !local.has_auto_pools } },
  )

  auto_node_policy = {
    node = { policy_arn = "${local.access_policy_prefix}/AmazonEKSAutoNodePolicy", access_scope = { type = "cluster" } }
  }
  compute_entries = {
    for input, role in local.compute_roles : input => merge(
      { principal_arn = role.principal_arn, type = role.type },
      { for key in ["policy_associations"] : key => local.auto_node_policy if role.type == "EC2" },
    ) if role.is_declared
  }

  # Roles that the module makes differ, so only supplied ones can clash. Leaving the others out lets this be known at plan.
  supplied_roles = merge(
    { for key, it in local.managed : "eks_managed_node_groups.${key}" => it.iam_role_arn if !it.create_iam_role },
    { for key, it in local.self_managed : "self_managed_node_groups.${key}" => it.iam_role_arn if !it.create_iam_role },
    { for key, it in local.fargate : "fargate_profiles.${key}" => it.iam_role_arn if !it.create_iam_role },
    { for it in module.inputs.karpenter[*] : "karpenter" => it.iam_role_arn if !it.create_iam_role },
    { for it in [module.inputs.compute_config] : "compute_config" => it.node_role_arn if it.enabled && !var.create_node_iam_role },
  )
  role_uses = merge(
    { for input, arn in local.supplied_roles : input => { arn = arn, type = local.compute_roles[input].type } },
    { for index, arn in var.administrator_arns : "administrator_arns.${index}" => { arn = arn, type = "STANDARD" } },
  )
  clashes = [
    for input, use in local.role_uses : "${input} needs ${use.type}"
    if anytrue([for other in local.role_uses : other.arn == use.arn if other.type != use.type])
  ]
}

resource "eksward_cluster_access" "this" {
  cluster_name        = eksward_cluster.this.id
  name                = local.set_name
  authentication_mode = var.authentication_mode
  aws_auth            = var.aws_auth
  adopt_existing      = var.adopt_existing
  accept_access_loss  = var.accept_access_loss

  # The provider merges equal entries, so a role that several groups share gets one.
  entries = merge(local.administrators, local.compute_entries, { for name, entry in var.access_entries : "access_entries.${name}" => entry })

  lifecycle {
    precondition {
      condition     = length(local.clashes) == 0
      error_message = "An IAM role can have only one access entry, with one type. These inputs share a role but need different types: ${join(", ", local.clashes)}. Use a separate role for each type."
    }
  }
}

check "administrators" {
  assert {
    condition     = var.authentication_mode == "CONFIG_MAP" || length(var.administrator_arns) + length(var.access_entries) > 0
    error_message = "The module gives nobody access to cluster ${var.name}, not even the principal that creates the cluster. Set administrator_arns."
  }
}
