"""Summary statistics, genotypes, alleles, linkage disequilibrium and polygenic scores."""
