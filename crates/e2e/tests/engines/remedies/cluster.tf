# A healthy cluster of hashicorp/aws. The tests use it as a module, and as a root module with each variable
# replaced by its value.

resource "aws_vpc" "main" {
  cidr_block           = "10.0.0.0/16"
  enable_dns_hostnames = true
}

resource "aws_subnet" "main" {
  count                   = 2
  vpc_id                  = aws_vpc.main.id
  cidr_block              = "10.0.${count.index}.0/24"
  availability_zone       = ["us-east-1a", "us-east-1b"][count.index]
  map_public_ip_on_launch = true
}

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id
}

resource "aws_route" "internet" {
  route_table_id         = aws_vpc.main.main_route_table_id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.main.id
}

resource "aws_eks_cluster" "main" {
  name                          = "main"
  role_arn                      = "arn:aws:iam::111122223333:role/cluster"
  bootstrap_self_managed_addons = var.default_addons

  vpc_config {
    subnet_ids              = aws_subnet.main[*].id
    endpoint_private_access = var.private_access
    endpoint_public_access  = var.public_access
    public_access_cidrs     = var.public_ranges
  }

  access_config {
    authentication_mode                         = var.mode
    bootstrap_cluster_creator_admin_permissions = var.creator_is_admin
  }
}

output "cluster_name" {
  value = try(aws_eks_cluster.main.name, null)
}

output "primary_security_group_id" {
  value = aws_eks_cluster.main.vpc_config[0].cluster_security_group_id
}
