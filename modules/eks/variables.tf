# Inputs that hold objects have the type `any`, because the engines drop a misspelt key from an object
# type. Their shapes and defaults are in inputs/, or checked by the provider.

# Cluster

variable "name" {
  description = "The cluster's name."
  type        = string
  nullable    = false
}

variable "kubernetes_version" {
  description = "The Kubernetes version, such as `\"1.36\"`. Raising the version upgrades the control plane first, then the network add-ons, the nodes and the other add-ons."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^1\\.[0-9]{2}$", var.kubernetes_version))
    error_message = "Write kubernetes_version in quotes, such as \"1.30\". Without quotes, 1.30 is read as the number 1.3."
  }
}

variable "force_update_version" {
  description = "Upgrade even if EKS's upgrade readiness checks report problems."
  type        = bool
  default     = null
}

variable "deletion_protection" {
  description = "EKS refuses to delete the cluster while this is true."
  type        = bool
  default     = null
}

variable "upgrade_policy" {
  description = "What happens when standard support for the Kubernetes version ends."
  type        = any
  default     = null
}

variable "zonal_shift_config" {
  description = "Zonal shift, which moves traffic out of an impaired Availability Zone."
  type        = any
  default     = null
}

variable "control_plane_scaling_config" {
  description = "The capacity of the control plane."
  type        = any
  default     = null
}

variable "timeouts" {
  description = "How long to wait for the cluster to be created, updated or deleted."
  type        = any
  default     = {}
  nullable    = false
}

variable "tags" {
  description = "Tags for everything that the module creates."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "cluster_tags" {
  description = "Additional tags for the cluster."
  type        = map(string)
  default     = {}
  nullable    = false
}

# Network

variable "vpc_id" {
  description = "The VPC of the subnets."
  type        = string
  nullable    = false
}

variable "subnet_ids" {
  description = "Private subnets in at least two Availability Zones, for nodes and Fargate pods. By default, the control plane uses these subnets too."
  type        = list(string)
  nullable    = false
}

variable "control_plane_subnet_ids" {
  description = "Subnets for the control plane to use instead of `subnet_ids`."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "ip_family" {
  description = "`ipv4` or `ipv6`, for pods and services. It cannot be changed later."
  type        = string
  default     = "ipv4"
  nullable    = false
}

variable "service_ipv4_cidr" {
  description = "A private range for services. It cannot be changed later."
  type        = string
  default     = null
}

variable "remote_network_config" {
  description = "The networks of hybrid nodes. The module allows traffic between these networks and the cluster."
  type        = any
  default     = null
}

variable "endpoint_private_access" {
  description = "Serve the API inside the VPC."
  type        = bool
  default     = true
  nullable    = false
}

variable "endpoint_public_access" {
  description = "Serve the API on the internet."
  type        = bool
  default     = false
  nullable    = false
}

variable "endpoint_public_access_cidrs" {
  description = "The CIDR ranges that may reach the public endpoint. By default, EKS allows every address."
  type        = list(string)
  default     = null
}

# Security groups

variable "api_access_security_group_ids" {
  description = "Security groups that may reach the private API endpoint. Clients inside the VPC use the private endpoint even when the public endpoint is on."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "api_access_cidrs" {
  description = "IPv4 and IPv6 ranges that may reach the private API endpoint."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "security_group_additional_rules" {
  description = "Additional rules for the security group that the module creates for the control plane, as a map of name to [rule](../../docs/resources/security_group_rules.md#a-rule). A rule defaults to TCP ingress."
  type        = any
  default     = {}
  nullable    = false
}

variable "additional_security_group_ids" {
  description = "Additional security groups for the control plane."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "node_security_group_additional_rules" {
  description = "Rules for the security group that the module creates for EC2 nodes, in the same form as `security_group_additional_rules`. Fargate pods and Auto Mode's nodes do not have this security group."
  type        = any
  default     = {}
  nullable    = false
}

variable "egress_rules" {
  description = "Egress rules that replace the default open egress, for all nodes, Fargate pods and the control plane. The rules have the same form as `security_group_additional_rules`, and default to TCP. Traffic inside the cluster stays allowed."
  type        = any
  default     = null

  validation {
    condition     = try(alltrue([for rule in var.egress_rules : try(rule.type, "egress") == "egress"]), true)
    error_message = "egress_rules contains a rule whose type is not egress. Move that rule to node_security_group_additional_rules or security_group_additional_rules."
  }
}

variable "egress_depends_on" {
  description = "The resources that the traffic in `egress_rules` needs, such as VPC endpoints and the rules that let the nodes reach them. Open egress is revoked only after these resources exist."
  type        = any
  default     = null
}

variable "allow_disruption" {
  description = "Apply a change to the cluster, its rules or its managed node groups even when nodes would lose a network path that they need."
  type        = bool
  default     = null
}

# Access

variable "authentication_mode" {
  description = "`API`, `API_AND_CONFIG_MAP` or `CONFIG_MAP`. eksward checks that a change locks nobody out. A change cannot be undone. If a cluster is created in `CONFIG_MAP` mode, its creator is an administrator."
  type        = string
  default     = "API"
  nullable    = false
}

variable "administrator_arns" {
  description = "IAM roles and users that administer the cluster. The principal that runs the apply is not an administrator unless you list it."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "access_entries" {
  description = "The access entries, as a map of name to [entry](../../docs/resources/cluster_access.md#an-entry)."
  type        = any
  default     = {}
  nullable    = false
}

variable "aws_auth" {
  description = "The aws-auth ConfigMap's text, for a change of `authentication_mode` when eksward cannot reach the Kubernetes API."
  type        = string
  default     = null
}

variable "adopt_existing" {
  description = "Take over declared access entries and rules that already exist. Removing such an entry or rule from the inputs then deletes it in AWS."
  type        = bool
  default     = false
  nullable    = false
}

variable "accept_access_loss" {
  description = "The principals or accounts that you allow to lose access."
  type        = set(string)
  default     = null
}

variable "identity_providers" {
  description = "OIDC providers through which users sign in. EKS allows only one for each cluster."
  type        = any
  default     = {}
  nullable    = false
}

variable "enable_irsa" {
  description = "Create the IAM OIDC provider that lets service accounts assume IAM roles (IRSA)."
  type        = bool
  default     = true
  nullable    = false
}

variable "openid_connect_audiences" {
  description = "The audiences of the IAM OIDC provider, in addition to `sts.amazonaws.com`."
  type        = list(string)
  default     = []
  nullable    = false
}

# The control plane's role

variable "create_iam_role" {
  description = "Create the control plane's IAM role."
  type        = bool
  default     = true
  nullable    = false
}

variable "iam_role_arn" {
  description = "The ARN of an existing IAM role for the control plane. The role cannot be changed later."
  type        = string
  default     = null

  validation {
    condition     = var.create_iam_role == (var.iam_role_arn == null)
    error_message = "To use an existing role, set both iam_role_arn and create_iam_role = false. To have the module create the role, set neither."
  }
}

variable "iam_role_name" {
  description = "The name or name prefix of the control plane role that the module creates."
  type        = string
  default     = null
}

variable "iam_role_use_name_prefix" {
  description = "Use `iam_role_name` as a prefix, and add a unique suffix."
  type        = bool
  default     = true
  nullable    = false
}

variable "iam_role_path" {
  description = "The path of the control plane role."
  type        = string
  default     = null
}

variable "iam_role_permissions_boundary" {
  description = "The ARN of the control plane role's permissions boundary."
  type        = string
  default     = null
}

variable "iam_role_additional_policies" {
  description = "Additional policies for the control plane role, as a map of name to ARN."
  type        = map(string)
  default     = {}
  nullable    = false
}

# Encryption and logs

variable "create_kms_key" {
  description = "Create the KMS key that encrypts secrets."
  type        = bool
  default     = true
  nullable    = false
}

variable "encryption_config" {
  description = "An existing KMS key to use instead of creating one. With `null`, EKS uses an AWS owned key. A key can be added later, but not changed or removed."
  type        = any
  default     = {}
}

variable "kms_key_deletion_window_in_days" {
  description = "How many days the KMS key can be recovered after it is destroyed."
  type        = number
  default     = 30
  nullable    = false
}

variable "kms_key_policy" {
  description = "The KMS key's policy, as JSON. By default, the account's IAM policies decide who may use the key."
  type        = string
  default     = null
}

variable "enabled_log_types" {
  description = "Control-plane logs to send to CloudWatch."
  type        = list(string)
  default     = ["api", "audit", "authenticator"]
  nullable    = false
}

variable "create_cloudwatch_log_group" {
  description = "Create the CloudWatch log group for the control plane's logs. If EKS creates the log group instead, the logs never expire."
  type        = bool
  default     = true
  nullable    = false
}

variable "cloudwatch_log_group_retention_in_days" {
  description = "How many days the log group keeps the logs."
  type        = number
  default     = 90
  nullable    = false
}

variable "cloudwatch_log_group_kms_key_id" {
  description = "The ARN of a KMS key that encrypts the logs."
  type        = string
  default     = null
}

# Compute

variable "eks_managed_node_groups" {
  description = "Managed node groups, by name."
  type        = any
  default     = {}
  nullable    = false
}

variable "self_managed_node_groups" {
  description = "Auto Scaling groups of nodes, by name."
  type        = any
  default     = {}
  nullable    = false
}

variable "fargate_profiles" {
  description = "Fargate profiles, by name."
  type        = any
  default     = {}
  nullable    = false
}

variable "karpenter" {
  description = "Set this, even to `{}`, to create a Karpenter node role with its access entry, instance profile and discovery tags."
  type        = any
  default     = null
}

variable "external_compute" {
  description = "Set to true if nodes created outside the module will run CoreDNS. The `coredns` add-on waits for those nodes. If the nodes are created in a later apply, add the add-on in that apply."
  type        = bool
  default     = false
  nullable    = false
}

# Auto Mode

variable "compute_config" {
  description = "Auto Mode, with its load balancing and block storage."
  type        = any
  default     = {}
  nullable    = false
}

variable "create_node_iam_role" {
  description = "Create the IAM role of Auto Mode's nodes."
  type        = bool
  default     = true
  nullable    = false
}

variable "node_iam_role_name" {
  description = "The name or name prefix of the Auto Mode node role that the module creates."
  type        = string
  default     = null
}

variable "node_iam_role_use_name_prefix" {
  description = "Use `node_iam_role_name` as a prefix, and add a unique suffix."
  type        = bool
  default     = true
  nullable    = false
}

variable "node_iam_role_path" {
  description = "The path of the Auto Mode node role."
  type        = string
  default     = null
}

variable "node_iam_role_permissions_boundary" {
  description = "The ARN of the Auto Mode node role's permissions boundary."
  type        = string
  default     = null
}

variable "node_iam_role_additional_policies" {
  description = "Additional policies for the Auto Mode node role, as a map of name to ARN."
  type        = map(string)
  default     = {}
  nullable    = false
}

# Add-ons

variable "addons" {
  description = "EKS add-ons, by name. If omitted, the module installs `coredns`, `vpc-cni` and `kube-proxy`. It leaves out the last two if `external_networking` is true, and adds `eks-pod-identity-agent` if there are `pod_identity_associations`. A cluster that uses only Auto Mode gets no add-ons by default."
  type        = any
  default     = null
}

variable "external_networking" {
  description = "Set to true if you install the CNI or kube-proxy outside this module."
  type        = bool
  default     = false
  nullable    = false
}

variable "pod_identity_associations" {
  description = "IAM roles for service accounts, by name. They need the `eks-pod-identity-agent` add-on or Auto Mode, and do not work on Fargate."
  type        = any
  default     = {}
  nullable    = false
}
