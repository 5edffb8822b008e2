output "cluster_name" {
  description = "The cluster's name. It is known only once the cluster exists."
  value       = eksward_cluster.this.id
}

output "cluster_arn" {
  description = "The cluster's ARN."
  value       = eksward_cluster.this.arn
}

output "cluster_endpoint" {
  description = "The URL of the Kubernetes API. A resource that uses this output waits for the access entries, and for the security group rules that allow traffic to the API."
  value       = eksward_cluster.this.endpoint
  depends_on  = [eksward_security_group_rules.control_plane, eksward_cluster_access.this]
}

output "cluster_certificate_authority_data" {
  description = "The API's certificate authority, in base64."
  value       = eksward_cluster.this.certificate_authority[0].data
}

output "cluster_version" {
  description = "The cluster's Kubernetes version."
  value       = eksward_cluster.this.version
}

output "cluster_platform_version" {
  description = "The cluster's EKS platform version."
  value       = eksward_cluster.this.platform_version
}

output "cluster_status" {
  description = "The cluster's status."
  value       = eksward_cluster.this.status
}

output "cluster_ip_family" {
  description = "The address family of pods and services."
  value       = local.network.ip_family
}

output "cluster_service_cidr" {
  description = "The CIDR range of the cluster's Kubernetes services."
  value       = local.service_cidr
}

output "cluster_primary_security_group_id" {
  description = "The cluster security group, which EKS created. The control plane, all nodes and all Fargate pods have this security group."
  value       = eksward_cluster.this.cluster_security_group_id
}

output "cluster_security_group_id" {
  description = "The security group that the module creates for the control plane."
  value       = eksward_security_group.control_plane.id
}

output "cluster_security_group_arn" {
  description = "The ARN of the security group that the module creates for the control plane."
  value       = eksward_security_group.control_plane.arn
}

output "node_security_group_id" {
  description = "The security group that the module creates for EC2 nodes, in addition to the cluster security group."
  value       = eksward_security_group.nodes.id
}

output "node_security_group_arn" {
  description = "The ARN of the security group that the module creates for EC2 nodes."
  value       = eksward_security_group.nodes.arn
}

output "cluster_iam_role_arn" {
  description = "The control plane's role."
  value       = local.cluster_role_arn
}

output "cluster_iam_role_name" {
  description = "The name of the control plane's role, if the module created the role."
  value       = one(module.cluster_role[*].name)
}

output "node_iam_role_arn" {
  description = "The role of Auto Mode's nodes."
  value       = local.auto_role_arn
}

output "node_iam_role_name" {
  description = "The name of the Auto Mode node role, if the module created the role."
  value       = one(module.auto_role[*].name)
}

output "kms_key_arn" {
  description = "The KMS key that encrypts secrets."
  value       = local.key_arn
}

output "kms_key_id" {
  description = "The KMS key's id, if the module created the key."
  value       = one(aws_kms_key.this[*].key_id)
}

output "cloudwatch_log_group_name" {
  description = "The CloudWatch log group, if the module created it."
  value       = one(aws_cloudwatch_log_group.this[*].name)
}

output "cloudwatch_log_group_arn" {
  description = "The log group's ARN."
  value       = one(aws_cloudwatch_log_group.this[*].arn)
}

output "cluster_oidc_issuer_url" {
  description = "The issuer of service accounts' tokens."
  value       = local.issuer_url
}

output "oidc_provider" {
  description = "The issuer's URL without `https://`, for trust policies."
  value       = trimprefix(local.issuer_url, "https://")
}

output "oidc_provider_arn" {
  description = "The IAM OIDC provider, if `enable_irsa` is true."
  value       = one(aws_iam_openid_connect_provider.this[*].arn)
}

output "cluster_identity_providers" {
  description = "Each `eksward_identity_provider_config`, by key."
  value       = eksward_identity_provider_config.this
}

output "pod_identity_associations" {
  description = "Each `eksward_pod_identity_association`, by key."
  value       = eksward_pod_identity_association.this
}

output "cluster_addons" {
  description = "Each `eksward_addon`, by name. A resource that uses this output also waits for the node groups and Fargate profiles."
  value       = merge(eksward_addon.before_compute, eksward_addon.after_compute)

  precondition {
    condition     = var.external_networking || length(local.missing_networking) == 0
    error_message = "addons lacks ${join(" and ", local.missing_networking)}, so nodes could never become ready. Add the missing add-ons, such as vpc-cni = {}. If you install the networking by other means, set external_networking = true."
  }

  precondition {
    condition     = !local.has_dns || local.dns_runs_on_ec2 || local.dns_runs_on_fargate
    error_message = "The coredns add-on has nowhere to run. Add a Linux node group that starts with at least one node and has no taint except CriticalAddonsOnly. Or add a Fargate profile that selects the namespace kube-system, or leave coredns out of addons. If nodes created outside this module will run CoreDNS, set external_compute = true."
  }
}

output "eks_managed_node_groups" {
  description = "By key: `node_group_id`, `node_group_arn`, `node_group_autoscaling_group_names`, `security_group_ids`, `launch_template_id`, `iam_role_arn` and `iam_role_name`."
  value = {
    for key, group in eksward_node_group.this : key => {
      node_group_id                      = group.id
      node_group_arn                     = group.arn
      node_group_autoscaling_group_names = flatten(group.resources[*].autoscaling_groups[*].name)
      security_group_ids                 = group.security_group_ids
      launch_template_id                 = module.managed_template[key].id
      iam_role_arn                       = group.node_role_arn
      iam_role_name                      = basename(group.node_role_arn)
    }
  }
}

output "eks_managed_node_groups_autoscaling_group_names" {
  description = "The Auto Scaling groups that EKS created for the managed node groups."
  value       = flatten([for group in eksward_node_group.this : group.resources[*].autoscaling_groups[*].name])
}

output "self_managed_node_groups" {
  description = "By key: `autoscaling_group_name`, `autoscaling_group_arn`, `launch_template_id`, `iam_instance_profile_arn`, `iam_role_arn` and `iam_role_name`."
  value = {
    for key, group in aws_autoscaling_group.this : key => {
      autoscaling_group_name   = group.name
      autoscaling_group_arn    = group.arn
      launch_template_id       = module.self_managed_template[key].id
      iam_instance_profile_arn = local.self_managed_profile_arns[key]
      iam_role_arn             = local.self_managed_role_arns[key]
      iam_role_name            = basename(local.self_managed_role_arns[key])
    }
  }
}

output "self_managed_node_groups_autoscaling_group_names" {
  description = "The Auto Scaling groups of the self-managed node groups."
  value       = [for group in aws_autoscaling_group.this : group.name]
}

output "fargate_profiles" {
  description = "By key: `fargate_profile_id`, `fargate_profile_arn`, `security_group_ids`, `iam_role_arn` and `iam_role_name`."
  value = {
    for key, profile in eksward_fargate_profile.this : key => {
      fargate_profile_id  = profile.id
      fargate_profile_arn = profile.arn
      security_group_ids  = profile.security_group_ids
      iam_role_arn        = profile.pod_execution_role_arn
      iam_role_name       = basename(profile.pod_execution_role_arn)
    }
  }
}

output "karpenter" {
  description = "For an EC2NodeClass: `node_iam_role_arn`, `node_iam_role_name`, `instance_profile_name` and `discovery_tags`. A resource that uses this output waits for the security group rules, the access entry and the network add-ons."
  value = !local.has_karpenter ? null : {
    node_iam_role_arn     = local.karpenter_role_arn
    node_iam_role_name    = aws_iam_instance_profile.karpenter[0].role
    instance_profile_name = aws_iam_instance_profile.karpenter[0].name
    discovery_tags        = local.discovery_tags
  }

  depends_on = [
    aws_ec2_tag.karpenter_cluster_group,
    aws_ec2_tag.karpenter_subnets,
    eksward_addon.before_compute,
    eksward_cluster_access.this,
    eksward_security_group_rules.cluster,
    eksward_security_group_rules.nodes,
  ]
}
